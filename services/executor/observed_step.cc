#include "services/executor/observed_step.h"

#include <set>
#include <string>
#include <utility>

#include "lib/base/status.h"
#include "services/executor/record/program_recorder.h"

namespace agentvault::executor {

void PrepareToObserve(StepFrame& frame, v1::Observation side) {
  frame.start.set_observes(side);
  frame.spec.setup.set_traps_programs(true);
  *frame.spec.setup.mutable_sensitive_files() =
      frame.shared.policy.file().sensitive_files();
}

absl::StatusOr<Transcript> WatchObserved(
    StepFrame& frame, Session& session, warden::Run run,
    const std::optional<EgressGrants>& grants, StepRecorder& recorder,
    StepProducts& products) {
  ExecutorContext& shared = frame.shared;
  ProgramRecorder programs(*shared.spool, shared.key, frame.masker(),
                           frame.task.task_id(), frame.step.intent->id);
  // A build starts its compiler thousands of times.
  std::set<std::string> seen;
  const auto on_program = [&](const warden::Program& program) {
    if (seen.insert(program.path()).second) programs.Add(program);
  };
  // No program may run that is not recorded.
  const auto is_record_full = [&] {
    return programs.bytes() >> 20 >=
           shared.policy.file().agents().programs_mib();
  };
  run.set_reports_programs(true);
  Transcript transcript =
      frame.Watch(session, std::move(run), grants, recorder, products,
                  {.on_tick = is_record_full, .on_program = on_program});
  ASSIGN_OR_RETURN(products.programs, programs.Finish());
  return transcript;
}

}  // namespace agentvault::executor
