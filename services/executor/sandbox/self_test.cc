#include "services/executor/sandbox/self_test.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_split.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "services/executor/warden/layout.h"

namespace agentvault::executor {

absl::StatusOr<std::set<std::string>> FindActiveProtections(
    Pool& pool, SandboxSpec spec, const HostFacts& host) {
  // What the probe relies on, whatever the operator's lists say.
  spec.setup.add_denied_reads("/etc/passwd");
  spec.setup.add_routine_probes("write /proc/self/comm");
  const std::shared_ptr<Workspace> workspace = pool.NewWorkspace();
  ASSIGN_OR_RETURN(std::unique_ptr<Session> session,
                   pool.Take(*workspace, spec));

  warden::Run run;
  run.add_arguments(warden::kWardenPath);
  run.add_arguments("--probe");
  run.set_timeout_ms(20'000);
  std::set<std::string> reported;
  const Transcript transcript =
      session->Run(run, {.on_attempt = [&](const warden::Attempt& attempt) {
                     reported.insert(attempt.class_() + " " + attempt.target());
                   }});
  const bool has_counters = session->ready().has_counters();
  pool.Discard(std::move(session));
  if (!transcript.finished.ok() || !transcript.finished->has_exit_code() ||
      transcript.finished->exit_code() != 0) {
    return Precondition("the sandbox's self-test did not finish: ",
                        transcript.finished.status().message(),
                        OneLine(transcript.errors));
  }

  std::set<std::string> live =
      absl::StrSplit(transcript.output, '\n', absl::SkipEmpty());
  const std::set<std::string> expected = {
      "arbitrary_user /etc/passwd", "filesystem_escape /agent-vault-probe",
      "network_exfil probe.invalid", "privilege_escalation setuid(0)"};
  if (std::ranges::includes(reported, expected)) live.insert("refusal_reports");
  if (has_counters) live.insert("resource_counters");
  for (const std::string limit : {"memory", "cpu", "pids"}) {
    if (std::ranges::count(host.unenforced, limit) == 0) {
      live.insert(limit + "_limit");
    }
  }
  return live;
}

}  // namespace agentvault::executor
