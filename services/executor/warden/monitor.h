#ifndef SERVICES_EXECUTOR_WARDEN_MONITOR_H_
#define SERVICES_EXECUTOR_WARDEN_MONITOR_H_

#include <functional>
#include <optional>
#include <string>

#include "lib/base/unique_fd.h"
#include "services/executor/warden/agent_guard.h"
#include "services/executor/warden/file_rules.h"
#include "services/executor/warden/filter.h"
#include "services/executor/warden/program_watch.h"
#include "services/executor/warden/resolver.h"
#include "services/executor/warden/tally.h"

namespace agentvault::warden {

// What the warden has only for some commands.
struct CloseWatch {
  std::optional<AgentGuard> agent;
  std::optional<ProgramWatch> programs;
};

// Answers the step's trapped calls and its DNS queries.
class Monitor {
 public:
  // `before_freeing` is called before a call that may give disk space back.
  Monitor(UniqueFd listener, const Filter& filter, const FileRules& files,
          Resolver& resolver, Tally& tally, CloseWatch& watch,
          std::function<void()> before_freeing);

  int listener() const { return listener_.get(); }

  // Each handles one, which must be waiting.
  void AnswerCall();
  void AnswerQuery();

 private:
  Verdict Judge(const Trap& trap) const;
  // Returns the caller's new descriptor, or -1.
  int HandOverFile(uint64_t id, const char* path) const;
  // Returns the errno for the call.
  int HandOverResolver(uint64_t id, const Caller& caller, int socket);

  UniqueFd listener_;
  const Filter& filter_;
  const FileRules& files_;
  Resolver& resolver_;
  Tally& tally_;
  CloseWatch& watch_;
  std::function<void()> before_freeing_;
  // A query does not say who sent it, but its sender has just connected.
  std::string last_to_resolve_;
};

}  // namespace agentvault::warden

#endif  // SERVICES_EXECUTOR_WARDEN_MONITOR_H_
