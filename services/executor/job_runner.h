#ifndef SERVICES_EXECUTOR_JOB_RUNNER_H_
#define SERVICES_EXECUTOR_JOB_RUNNER_H_

#include <string>

#include "absl/status/statusor.h"
#include "services/executor/step_frame.h"

namespace agentvault::executor {

// RunIntent, for a job. Its command is fixed, and all but a `prepare` run in a
// workspace of their own, which no agent's step has touched.
absl::StatusOr<std::string> RunJob(StepFrame& frame);

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_JOB_RUNNER_H_
