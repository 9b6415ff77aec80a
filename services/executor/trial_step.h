// What is particular to a trial: a tool's run in a clean checkout of one side
// of the change under review.

#ifndef SERVICES_EXECUTOR_TRIAL_STEP_H_
#define SERVICES_EXECUTOR_TRIAL_STEP_H_

#include "absl/status/status.h"
#include "agentvault/v1/record.pb.h"
#include "services/executor/step_command.h"
#include "services/executor/step_frame.h"

namespace agentvault::executor {

// Gives the step its side's commit and environment, and the command its files.
absl::Status PrepareTrial(StepFrame& frame, StepCommand& command);

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_TRIAL_STEP_H_
