#ifndef SERVICES_EXECUTOR_STEP_RUNNER_H_
#define SERVICES_EXECUTOR_STEP_RUNNER_H_

#include <string>

#include "absl/status/statusor.h"
#include "services/executor/step_frame.h"

namespace agentvault::executor {

// Takes a step that has not started from its intent to its result: screens it,
// fills its workspace, runs it and records it. Returns the result's id.
absl::StatusOr<std::string> RunIntent(ExecutorContext& shared, TaskReader& task,
                                      const StepRecords& step, StepPeer& peer);

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_STEP_RUNNER_H_
