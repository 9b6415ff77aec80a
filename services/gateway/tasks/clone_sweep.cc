#include "services/gateway/tasks/clone_sweep.h"

#include "lib/base/status.h"

namespace agentvault::gateway {
namespace {

// A clone is made before its task is in the ledger.
constexpr std::chrono::hours kLongestIntake{1};

}  // namespace

absl::Status SweepClones(const Gateway& gateway) {
  const Millis retention = gateway.settings.retention;
  for (const auto& [task_id, age] : gateway.sources.List()) {
    if (!IsUuid(task_id)) continue;
    v1::FindTaskRequest request;
    request.set_task_id(task_id);
    const absl::StatusOr<v1::TaskEntry> task = gateway.ledger.FindTask(request);
    bool unwanted = age > kLongestIntake;
    if (!absl::IsNotFound(task.status())) {
      RETURN_IF_ERROR(task.status());
      unwanted = task->state() == v1::TASK_STATE_AWAITING_APPROVAL
                     ? retention > Millis(0) && age > retention
                     : IsAtRest(task->state());
    }
    if (unwanted) gateway.sources.Remove(task_id);
  }
  return absl::OkStatus();
}

}  // namespace agentvault::gateway
