#ifndef SERVICES_EXECUTOR_WARDEN_AGENT_GUARD_H_
#define SERVICES_EXECUTOR_WARDEN_AGENT_GUARD_H_

#include <sys/types.h>

#include <deque>

#include "lib/base/unique_fd.h"
#include "services/executor/warden/verdict.h"
#include "services/executor/warden/warden.pb.h"

namespace agentvault::warden {

// Keeps the model's port for a coding agent's own process, and keeps the
// commands that the agent runs from taking that process over.
class AgentGuard {
 public:
  AgentGuard(pid_t agent, const AgentRules& rules);

  // For a call that names the model's port.
  Verdict JudgeConnection(const Trap& trap);
  // For a call that is aimed at a process other than the warden.
  Verdict JudgeAimedAtProcess(const Trap& trap) const;

  // This is what enforces the rule, since an address can change after it was
  // judged. It is true once for each socket that the agent has connected.
  bool Admits(int accepted_socket);

  static Refusal NotTheAgent();

 private:
  bool IsAgent(pid_t thread) const;
  // Its topmost ancestor below the agent or the warden, which may be itself.
  pid_t CommandOf(pid_t thread) const;

  const pid_t agent_;
  const UniqueFd process_;
  const bool is_open_to_all_;
  // Copies of the agent's sockets. While one is held, no other has its address.
  std::deque<UniqueFd> connecting_;
};

}  // namespace agentvault::warden

#endif  // SERVICES_EXECUTOR_WARDEN_AGENT_GUARD_H_
