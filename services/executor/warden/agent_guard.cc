#include "services/executor/warden/agent_guard.h"

#include <netinet/in.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <optional>
#include <string_view>
#include <utility>

#include "services/executor/warden/layout.h"
#include "services/executor/warden/processes.h"
#include "services/executor/warden/system.h"

namespace agentvault::warden {
namespace {

using AddressAndPort = std::pair<in_addr_t, in_port_t>;

// `ask` is getsockname or getpeername.
std::optional<AddressAndPort> EndOf(int socket, decltype(getsockname) ask) {
  sockaddr_in6 either = {};
  socklen_t size = sizeof either;
  if (ask(socket, reinterpret_cast<sockaddr*>(&either), &size) != 0)
    return std::nullopt;
  if (either.sin6_family == AF_INET6)
    return std::pair(either.sin6_addr.s6_addr32[3], either.sin6_port);
  const auto& v4 = reinterpret_cast<const sockaddr_in&>(either);
  return std::pair(v4.sin_addr.s_addr, v4.sin_port);
}

}  // namespace

AgentGuard::AgentGuard(pid_t agent, const AgentRules& rules)
    : agent_(agent),
      process_(static_cast<int>(syscall(SYS_pidfd_open, agent, 0))),
      is_open_to_all_(rules.commands_may_call_model()) {
  Require(process_.valid(), "pidfd_open");
}

Refusal AgentGuard::NotTheAgent() {
  return {kNetworkExfil, "connect to", "the model's relay",
          "only the agent's own process may call the model"};
}

bool AgentGuard::IsAgent(pid_t thread) const {
  return tgkill(agent_, thread, 0) == 0;
}

pid_t AgentGuard::CommandOf(pid_t thread) const {
  const pid_t parent = ParentOf(thread);
  if (parent > 1 && parent != agent_) return CommandOf(parent);
  // One that is gone is no part of any command.
  return parent == 0 ? -thread : ProcessOf(thread);
}

Verdict AgentGuard::JudgeConnection(const Trap& trap) {
  if (is_open_to_all_) return {};
  if (!IsAgent(trap.caller.thread()))
    return Verdict::Refuse(EACCES, NotTheAgent());
  UniqueFd socket(static_cast<int>(
      syscall(SYS_pidfd_getfd, process_.get(), trap.IntAt(0), 0)));
  if (!socket.valid()) return Verdict::Fail(errno);
  if (connecting_.size() == 4 * kMaxProxyConnections) connecting_.pop_front();
  connecting_.push_back(std::move(socket));
  return {};
}

bool AgentGuard::Admits(int accepted_socket) {
  if (is_open_to_all_) return true;
  const auto from = EndOf(accepted_socket, getpeername);
  const auto to = EndOf(accepted_socket, getsockname);
  // A call that was interrupted and made again has left two copies.
  return from && std::erase_if(connecting_, [&](const UniqueFd& socket) {
                   return EndOf(socket.get(), getsockname) == from &&
                          EndOf(socket.get(), getpeername) == to;
                 }) > 0;
}

Verdict AgentGuard::JudgeAimedAtProcess(const Trap& trap) const {
  const std::string_view call = trap.call.name;
  const bool attaches = call == "ptrace" && (trap.IntAt(0) == PTRACE_ATTACH ||
                                             trap.IntAt(0) == PTRACE_SEIZE);
  if ((!attaches && call != "process_vm_writev") ||
      IsAgent(trap.caller.thread())) {
    return {};
  }
  const pid_t target = trap.IntAt(trap.call.key);
  // By the time that the kernel looks, it could be a new thread of the agent.
  if (target <= 0 || kill(target, 0) != 0) return Verdict::Fail(ESRCH);
  // A child that the agent has only just forked still has its sockets, or even
  // its memory. So a command may reach only into its own processes.
  if (CommandOf(target) == CommandOf(trap.caller.thread())) return {};
  return Verdict::Refuse(
      EPERM,
      {kPrivilegeEscalation, trap.call.action,
       IsAgent(target) ? "the agent's process" : "another command's process"});
}

}  // namespace agentvault::warden
