#ifndef SERVICES_EXECUTOR_INPUTS_H_
#define SERVICES_EXECUTOR_INPUTS_H_

#include "absl/status/status.h"
#include "lib/base/files.h"
#include "lib/base/masker.h"
#include "lib/task/task_reader.h"
#include "services/executor/sandbox/session.h"
#include "services/executor/step_command.h"

namespace agentvault::executor {

// Puts in /input what this step may read of its task, and its tool's folder of
// `data`. The hashes of that folder's files go into `start`.
absl::Status SendTaskInputs(Session& session, TaskReader& task,
                            const StepCommand& command, const Masker& masker,
                            const Path& data, v1::StepStart& start);

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_INPUTS_H_
