// The warden is static and small, so it does without Abseil. It has one way to
// fail: it exits, which ends the sandbox and so fails the step.

#ifndef SERVICES_EXECUTOR_WARDEN_SYSTEM_H_
#define SERVICES_EXECUTOR_WARDEN_SYSTEM_H_

#include <sys/statvfs.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace agentvault::warden {

using Clock = std::chrono::steady_clock;
using Millis = std::chrono::milliseconds;

// Unless `ok`, prints `what` and errno, and exits.
void Require(bool ok, std::string_view what);

void WriteFully(int fd, std::string_view bytes);

// At most `max_bytes` of it; "" if it cannot be read.
std::string Slurp(const std::string& path, size_t max_bytes = 4096);

// Sets errno if there is nothing.
std::optional<std::string> ReadLink(const std::string& path);

// False only if the kernel's walk of it meets no link, as far as it exists.
bool MayPassALink(const std::string& path, bool follow_last);

// For a volume or a scratch directory. All zeros if there is none.
struct statvfs DiskUnder(const std::string& path);

std::vector<std::string> NamesIn(const std::string& directory);

// In a file of "key value" lines, the key's value.
std::optional<uint64_t> ValueOf(std::string_view text, std::string_view key,
                                int base = 10);

std::string Hex(uint64_t value);

}  // namespace agentvault::warden

#endif  // SERVICES_EXECUTOR_WARDEN_SYSTEM_H_
