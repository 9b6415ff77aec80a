#include "services/gateway/gateway.h"

#include "absl/strings/ascii.h"
#include "lib/audit/verifier.h"
#include "lib/base/status.h"

namespace agentvault::gateway {

absl::Status Gateway::Append(Draft draft) const {
  v1::AppendRequest request = std::move(draft).Sign(key.Current());
  request.set_lease_holder(name);
  return ledger.Append(request).status();
}

absl::StatusOr<v1::AcquireLeaseResponse> Gateway::Lease(
    const std::string& task_id) const {
  v1::AcquireLeaseRequest request;
  request.set_task_id(task_id);
  request.set_holder(name);
  return ledger.AcquireLease(request);
}

absl::StatusOr<bool> Gateway::HasDuty(const std::string& duty) const {
  const absl::Status lease = Lease(duty).status();
  if (absl::IsFailedPrecondition(lease)) return false;
  RETURN_IF_ERROR(lease);
  return true;
}

absl::StatusOr<TaskReader> Gateway::Read(const std::string& id) const {
  ASSIGN_OR_RETURN(const std::string task_id, ResolveTaskId(ledger, id));
  TaskReader task(ledger, task_id);
  RETURN_IF_ERROR(task.Refresh());
  return task;
}

absl::StatusOr<v1::Verdict> Gateway::Verify(const std::string& task_id,
                                            const v1::TimeRange& time) const {
  VerifyOptions options;
  options.task_id = task_id;
  options.time = time;
  options.accepts_loss = AcceptAnyLoss;
  if (Exists(settings.RootKeyFile())) {
    ASSIGN_OR_RETURN(const std::string text, ReadFile(settings.RootKeyFile()));
    ASSIGN_OR_RETURN(options.root_key,
                     VerifierKey::Parse(absl::StripAsciiWhitespace(text)));
  }
  return agentvault::Verify(ledger, options);
}

absl::StatusOr<Location> Gateway::Locate(const ConfigFile& config,
                                         const std::string& named,
                                         bool any_local) const {
  return Location::Find(config, named, any_local,
                        std::bind_front(&RepoPins::Find, &added));
}

Draft OnHead(const TaskReader& task, const Record* cause) {
  Draft draft(task.task_id(), {task.trail().head().id});
  if (cause != nullptr) draft.commit().add_parents(cause->id);
  return draft;
}

}  // namespace agentvault::gateway
