#ifndef SERVICES_EXECUTOR_WARDEN_CALLER_H_
#define SERVICES_EXECUTOR_WARDEN_CALLER_H_

#include <sys/types.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace agentvault::warden {

// The thread that made a trapped call. What is read from it is an untrusted
// copy. When a read fails, `error` says why.
class Caller {
 public:
  explicit Caller(pid_t thread) : thread_(thread) {}

  // As much as is mapped, up to `size` bytes.
  std::optional<std::string> ReadBytes(uint64_t address, size_t size);
  std::optional<std::string> ReadString(uint64_t address);

  template <typename Plain>
  std::optional<Plain> Read(uint64_t address) {
    const std::optional<std::string> bytes = ReadBytes(address, sizeof(Plain));
    if (!bytes || bytes->size() != sizeof(Plain)) return std::nullopt;
    Plain value;
    bytes->copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

  // The absolute path that the kernel would reach, with no link, "." or "..".
  // It need not exist. A pipe or the like gives a name with no leading '/'.
  std::optional<std::string> Resolve(int directory, std::string_view path,
                                     bool follow_last);

  pid_t thread() const { return thread_; }
  // Its file in /proc, such as "fd/3".
  std::string ProcPath(const std::string& name) const;

  // An errno, as the kernel would give for the same call.
  int error() const { return error_; }
  // The call may well be valid, but the warden cannot see what it names.
  bool hidden() const { return hidden_; }

 private:
  std::nullopt_t Fail(int error, bool hidden = false);

  pid_t thread_;
  int error_ = EFAULT;
  bool hidden_ = false;
};

}  // namespace agentvault::warden

#endif  // SERVICES_EXECUTOR_WARDEN_CALLER_H_
