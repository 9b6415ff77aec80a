#ifndef SERVICES_EXECUTOR_WARDEN_VERDICT_H_
#define SERVICES_EXECUTOR_WARDEN_VERDICT_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "services/executor/warden/caller.h"
#include "services/executor/warden/syscalls.h"

namespace agentvault::warden {

inline constexpr const char* kFilesystemEscape = "filesystem_escape";
inline constexpr const char* kNetworkExfil = "network_exfil";
inline constexpr const char* kResourceExhaustion = "resource_exhaustion";
inline constexpr const char* kPrivilegeEscalation = "privilege_escalation";
inline constexpr const char* kPersistentProcess = "persistent_process";
inline constexpr const char* kArbitraryUser = "arbitrary_user";
inline constexpr const char* kTimeBomb = "time_bomb";

// A blocked action, to be recorded in the ledger.
struct Refusal {
  const char* block_class;
  const char* action;
  std::string target;
  std::string detail = {};
  std::string host = {};
};

// A call that is waiting for the warden.
struct Trap {
  int IntAt(int index) const { return static_cast<int>(arguments[index]); }

  const WatchedCall& call;
  std::span<const uint64_t, 6> arguments;
  Caller& caller;
};

// What the warden answers. The default lets the call go on to the kernel, which
// is safe only because the kernel's own restrictions would refuse the worst
// that the arguments could have become since they were read.
struct Verdict {
  // The call fails, and no block is recorded.
  static Verdict Fail(int error) { return {.answer = error}; }
  static Verdict Refuse(int error, Refusal refusal) {
    return {.answer = error, .refusal = std::move(refusal)};
  }
  // For when a read from the caller has failed.
  static Verdict Unreadable(const Caller& caller, const char* block_class) {
    if (!caller.hidden()) return Fail(caller.error());
    return Refuse(caller.error(),
                  {block_class, "use", "a name hidden from the warden"});
  }

  // The call's errno, or 0 to report success without making it.
  std::optional<int> answer = std::nullopt;
  std::optional<Refusal> refusal = std::nullopt;
  // A routine probe to count.
  std::string probe = {};
  // A socket of the caller's to replace with one that reaches the resolver.
  std::optional<int> resolver_socket = std::nullopt;
  // A file that an open gets in place of the one that it named.
  const char* stand_in = nullptr;
  // The call names the model's port, which means something only beside an
  // agent.
  bool is_to_model = false;
};

}  // namespace agentvault::warden

#endif  // SERVICES_EXECUTOR_WARDEN_VERDICT_H_
