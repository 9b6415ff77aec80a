// Limits on what a task is submitted with. gateway.proto states them too.

#ifndef LIB_CATALOG_LIMITS_H_
#define LIB_CATALOG_LIMITS_H_

#include <cstddef>

namespace agentvault {

inline constexpr size_t kMaxTaskBytes = size_t{64} << 10;
inline constexpr size_t kMaxContextBytes = size_t{16} << 20;
inline constexpr size_t kMaxArguments = 4096;
// The kernel's limit on one argument of a program.
inline constexpr size_t kMaxArgumentBytes = (size_t{128} << 10) - 1;
inline constexpr size_t kMaxCommandBytes = size_t{1} << 20;

}  // namespace agentvault

#endif  // LIB_CATALOG_LIMITS_H_
