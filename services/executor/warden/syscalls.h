// Every system call that a step can make. The warden's filter, its decoder and
// Docker's profile all come from these two tables; any other call gets ENOSYS.

#ifndef SERVICES_EXECUTOR_WARDEN_SYSCALLS_H_
#define SERVICES_EXECUTOR_WARDEN_SYSCALLS_H_

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace agentvault::warden {

// Which rule judges a call.
enum class Rule : uint8_t {
  kOpen,
  kCreate,
  kDelete,
  kRename,
  kLink,
  kModify,
  kSocket,
  kAddress,
  kSetId,
  kNamespace,
  kPrivileged,
  kProcessControl,
  kAimedAtProcess,
  kUnavailable,
  kExec,
};

constexpr bool IsAboutFiles(Rule rule) {
  return rule == Rule::kOpen || rule == Rule::kCreate ||
         rule == Rule::kDelete || rule == Rule::kRename ||
         rule == Rule::kLink || rule == Rule::kModify;
}

inline constexpr int8_t kNone = -1;

// Which arguments name a file.
struct PathArguments {
  int8_t directory = kNone;
  int8_t path = kNone;
};

struct WatchedCall {
  const char* name;
  Rule rule;
  // Completes "agent tried to ...".
  const char* action = "";
  PathArguments first = {};
  PathArguments second = {};
  // The argument that holds its flags or, for kAimedAtProcess, a process id.
  int8_t key = kNone;
  // Whether it follows a link at the end of its path.
  bool follows = false;
};

// The warden judges these.
std::span<const WatchedCall> WatchedCalls();

// These go straight to the kernel. Not all exist on every architecture.
std::vector<std::string> OrdinaryCalls();

}  // namespace agentvault::warden

#endif  // SERVICES_EXECUTOR_WARDEN_SYSCALLS_H_
