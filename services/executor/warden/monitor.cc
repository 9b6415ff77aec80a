#include "services/executor/warden/monitor.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <array>
#include <utility>

#include "services/executor/warden/network_rules.h"
#include "services/executor/warden/privilege_rules.h"
#include "services/executor/warden/processes.h"
#include "services/executor/warden/system.h"

namespace agentvault::warden {
namespace {

// From Linux 6.6: the warden runs on the caller's CPU, with no cross-CPU wake.
constexpr uint64_t kSetFlags = SECCOMP_IOW(4, __u64);
constexpr uint64_t kSyncWakeUp = 1;

}  // namespace

Monitor::Monitor(UniqueFd listener, const Filter& filter,
                 const FileRules& files, Resolver& resolver, Tally& tally,
                 CloseWatch& watch, std::function<void()> before_freeing)
    : listener_(std::move(listener)),
      filter_(filter),
      files_(files),
      resolver_(resolver),
      tally_(tally),
      watch_(watch),
      before_freeing_(std::move(before_freeing)) {
  ioctl(listener_.get(), kSetFlags, kSyncWakeUp);
}

Verdict Monitor::Judge(const Trap& trap) const {
  const Rule rule = trap.call.rule;
  if (rule == Rule::kDelete) before_freeing_();
  if (IsAboutFiles(rule)) return files_.Judge(trap);
  if (rule == Rule::kSocket || rule == Rule::kAddress) {
    const Verdict verdict = JudgeNetwork(trap, files_, resolver_);
    return verdict.is_to_model && watch_.agent
               ? watch_.agent->JudgeConnection(trap)
               : verdict;
  }
  if (rule == Rule::kExec)
    return watch_.programs ? watch_.programs->BeforeExec(trap) : Verdict();
  const Verdict verdict = JudgePrivilege(trap);
  return rule == Rule::kAimedAtProcess && !verdict.answer && watch_.agent
             ? watch_.agent->JudgeAimedAtProcess(trap)
             : verdict;
}

void Monitor::AnswerCall() {
  seccomp_notif request = {};
  // It fails if the caller has just been interrupted or killed.
  if (ioctl(listener(), SECCOMP_IOCTL_NOTIF_RECV, &request) != 0) return;
  const seccomp_data& data = request.data;
  const auto thread = static_cast<pid_t>(request.pid);
  Caller caller(thread);
  std::array<uint64_t, 6> arguments;
  std::ranges::copy(data.args, arguments.begin());
  const WatchedCall* call = filter_.Find(data.arch, data.nr);
  Verdict verdict =
      call != nullptr
          ? Judge({*call, arguments, caller})
          : Verdict::Refuse(ENOSYS,
                            {kPrivilegeEscalation, "make the 32-bit call",
                             Filter::NameOf(data.arch, data.nr)});
  if (verdict.resolver_socket) {
    verdict.answer =
        HandOverResolver(request.id, caller, *verdict.resolver_socket);
    last_to_resolve_ = CommandLine(thread);
  }
  seccomp_notif_resp response = {};
  if (verdict.stand_in != nullptr) {
    response.val = HandOverFile(request.id, verdict.stand_in);
    verdict.answer = response.val < 0 ? EACCES : 0;
  }
  // Read now, since the caller may be gone once it has its answer.
  const std::string process = verdict.refusal && !tally_.Has(*verdict.refusal)
                                  ? CommandLine(thread)
                                  : "";

  response.id = request.id;
  response.error = -verdict.answer.value_or(0);
  response.flags = verdict.answer ? 0 : SECCOMP_USER_NOTIF_FLAG_CONTINUE;
  // This succeeds only if the same thread has waited in the same call all
  // along, so what was read is that thread's, and the refusal is a fact.
  if (ioctl(listener(), SECCOMP_IOCTL_NOTIF_SEND, &response) != 0) return;
  if (verdict.refusal) {
    tally_.Add(*verdict.refusal, call != nullptr ? call->name : "", process);
  }
  if (!verdict.probe.empty()) tally_.AddProbe(verdict.probe);
}

int Monitor::HandOverFile(uint64_t id, const char* path) const {
  const UniqueFd file(open(path, O_RDONLY | O_CLOEXEC));
  seccomp_notif_addfd add = {};
  add.id = id;
  add.srcfd = file.get();
  add.newfd_flags = O_CLOEXEC;
  return ioctl(listener(), SECCOMP_IOCTL_NOTIF_ADDFD, &add);
}

int Monitor::HandOverResolver(uint64_t id, const Caller& caller, int socket) {
  const uint64_t flags =
      ValueOf(Slurp(caller.ProcPath("fdinfo/" + std::to_string(socket))),
              "flags:", 8)
          .value_or(0);
  const UniqueFd client = resolver_.NewClient((flags & O_NONBLOCK) != 0);
  seccomp_notif_addfd swap = {};
  swap.id = id;
  swap.flags = SECCOMP_ADDFD_FLAG_SETFD;
  swap.srcfd = client.get();
  swap.newfd = socket;
  swap.newfd_flags = flags & O_CLOEXEC;
  return ioctl(listener(), SECCOMP_IOCTL_NOTIF_ADDFD, &swap) < 0 ? ENETUNREACH
                                                                 : 0;
}

void Monitor::AnswerQuery() {
  if (const std::optional<Refusal> lookup = resolver_.Serve()) {
    tally_.Add(*lookup, "", last_to_resolve_);
  }
}

}  // namespace agentvault::warden
