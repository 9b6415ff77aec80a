#ifndef TESTS_SUPPORT_MUST_H_
#define TESTS_SUPPORT_MUST_H_

#include <cstdlib>
#include <iostream>
#include <source_location>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace agentvault::testing {

// Ends the program if the set-up of a test or a benchmark fails.
inline void Must(const absl::Status& status,
                 std::source_location at = std::source_location::current()) {
  if (status.ok()) return;
  std::cerr << at.file_name() << ":" << at.line() << ": " << status << "\n";
  std::abort();
}

template <typename Value>
Value Must(absl::StatusOr<Value> value,
           std::source_location at = std::source_location::current()) {
  Must(value.status(), at);
  return *std::move(value);
}

}  // namespace agentvault::testing

#endif  // TESTS_SUPPORT_MUST_H_
