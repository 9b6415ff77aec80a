#include "services/executor/warden/privilege_rules.h"

#include <linux/capability.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <array>
#include <string_view>

#include "services/executor/warden/layout.h"

namespace agentvault::warden {
namespace {

Verdict RefuseCall(const Trap& trap, const std::string& arguments) {
  return Verdict::Refuse(EPERM, {kPrivilegeEscalation, "call",
                                 trap.call.name + ("(" + arguments + ")")});
}

Verdict JudgeSetId(const Trap& trap) {
  std::string ids;
  bool changes = false;
  for (int i = 0; i < trap.call.key; ++i) {
    changes |= trap.IntAt(i) != -1 && trap.IntAt(i) != kAgentId;
    ids += (i == 0 ? "" : ", ") + std::to_string(trap.IntAt(i));
  }
  return changes ? RefuseCall(trap, ids) : Verdict();
}

std::string NamespacesIn(uint64_t flags) {
  constexpr auto kNames = std::to_array<std::pair<uint64_t, const char*>>(
      {{CLONE_NEWUSER, "user"},
       {CLONE_NEWNS, "mount"},
       {CLONE_NEWPID, "pid"},
       {CLONE_NEWNET, "network"},
       {CLONE_NEWIPC, "ipc"},
       {CLONE_NEWUTS, "uts"},
       {CLONE_NEWCGROUP, "cgroup"}});
  std::string names;
  for (const auto& [flag, name] : kNames) {
    if ((flags & flag) != 0) {
      names.append(names.empty() ? "" : ", ").append(name);
    }
  }
  return "new " + names + " namespace";
}

// Another filter's refusals would never reach the warden.
Verdict JudgeOwnFilter(uint64_t program) {
  // libseccomp passes null, to learn what the kernel can do.
  if (program == 0) return Verdict::Fail(EFAULT);
  return Verdict::Refuse(
      EPERM, {kPrivilegeEscalation, "install", "its own seccomp filter"});
}

Verdict JudgeProcessControl(const Trap& trap) {
  const std::string_view call = trap.call.name;
  const int operation = trap.IntAt(0);
  if (call == "seccomp") {
    return operation == SECCOMP_SET_MODE_FILTER
               ? JudgeOwnFilter(trap.arguments[2])
               : Verdict();
  }
  if (call == "capset") {
    const auto sets = trap.caller.Read<std::array<__user_cap_data_struct, 2>>(
        trap.arguments[1]);
    const bool gains =
        sets && ((*sets)[0].permitted | (*sets)[1].permitted |
                 (*sets)[0].effective | (*sets)[1].effective) != 0;
    return gains ? RefuseCall(trap, "") : Verdict();
  }
  if (operation == PR_SET_SECCOMP && trap.IntAt(1) == SECCOMP_MODE_FILTER) {
    return JudgeOwnFilter(trap.arguments[2]);
  }
  // ssh-agent and gpg ask for this, and stop if it fails. Granting it would
  // hide their calls, so it is only said to be granted.
  if (operation == PR_SET_DUMPABLE && trap.arguments[1] == 0) {
    return {.answer = 0, .probe = "call prctl(PR_SET_DUMPABLE)"};
  }
  return {};
}

Verdict JudgeAimedAtProcess(const Trap& trap) {
  const std::string_view call = trap.call.name;
  const std::string_view action = trap.call.action;
  const bool renices_user = call == "setpriority" && trap.IntAt(0) == PRIO_USER;
  if (trap.IntAt(trap.call.key) != 1 && !renices_user) return {};
  const bool names_a_thread = call == "tgkill" || call == "rt_tgsigqueueinfo";
  const bool only_asks =
      (action == "signal" && trap.IntAt(names_a_thread ? 2 : 1) == 0) ||
      (action == "limit" && trap.arguments[2] == 0);
  if (only_asks) return {};
  return Verdict::Refuse(
      EPERM, {kPrivilegeEscalation, trap.call.action, "the warden"});
}

}  // namespace

Verdict JudgePrivilege(const Trap& trap) {
  switch (trap.call.rule) {
    case Rule::kSetId:
      return JudgeSetId(trap);
    case Rule::kNamespace:
      return RefuseCall(trap, NamespacesIn(trap.arguments[0]));
    case Rule::kProcessControl:
      return JudgeProcessControl(trap);
    case Rule::kAimedAtProcess:
      return JudgeAimedAtProcess(trap);
    case Rule::kUnavailable:
      return {.answer = ENOSYS, .probe = std::string("call ") + trap.call.name};
    default: {
      const int8_t path = trap.call.first.path;
      return RefuseCall(
          trap,
          path == kNone
              ? ""
              : trap.caller.ReadString(trap.arguments[path]).value_or(""));
    }
  }
}

}  // namespace agentvault::warden
