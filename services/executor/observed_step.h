// What is particular to a step that shows how one side of a change behaves.

#ifndef SERVICES_EXECUTOR_OBSERVED_STEP_H_
#define SERVICES_EXECUTOR_OBSERVED_STEP_H_

#include <optional>

#include "absl/status/statusor.h"
#include "services/executor/step_frame.h"

namespace agentvault::executor {

// Adds to the sandbox that `frame` has chosen, and says so in its start.
void PrepareToObserve(StepFrame& frame, v1::Observation side);

// StepFrame::Watch, with a record of the first start of each program file.
absl::StatusOr<Transcript> WatchObserved(
    StepFrame& frame, Session& session, warden::Run run,
    const std::optional<EgressGrants>& grants, StepRecorder& recorder,
    StepProducts& products);

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_OBSERVED_STEP_H_
