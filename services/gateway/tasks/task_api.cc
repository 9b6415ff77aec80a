#include "services/gateway/tasks/task_api.h"

#include <algorithm>
#include <utility>

#include "lib/access/roles.h"
#include "lib/base/log.h"
#include "lib/base/status.h"
#include "lib/catalog/catalog.h"
#include "lib/provenance/task_view.h"
#include "services/gateway/tasks/submission.h"

namespace agentvault::gateway {

absl::StatusOr<v1::SubmitResponse> TaskApi::Submit(
    const v1::SubmitRequest& request, const v1::Caller& caller) {
  RETURN_IF_ERROR(CheckSubmitRequest(request));
  if (!request.repo().empty()) {
    RETURN_IF_ERROR(Authorize(caller, "Gateway.Submit with repo"));
  }
  ASSIGN_OR_RETURN(std::optional<std::string> task_id,
                   FindRepeat(request, caller));
  if (!task_id) {
    absl::StatusOr<std::string> accepted = Accept(request, caller);
    // Two copies of the request raced, and the other won.
    if (absl::IsAlreadyExists(accepted.status())) {
      ASSIGN_OR_RETURN(task_id, FindRepeat(request, caller));
    }
    if (!task_id) {
      ASSIGN_OR_RETURN(task_id, std::move(accepted));
    }
  }
  v1::SubmitResponse response;
  response.set_task_id(task_id.value_or(""));
  return response;
}

absl::StatusOr<std::optional<std::string>> TaskApi::FindRepeat(
    const v1::SubmitRequest& request, const v1::Caller& caller) {
  if (request.request_id().empty()) return std::nullopt;
  v1::FindTaskRequest find;
  find.set_request_key(RequestKey(request, caller));
  const absl::StatusOr<v1::TaskEntry> entry = gateway_.ledger.FindTask(find);
  if (absl::IsNotFound(entry.status())) return std::nullopt;
  RETURN_IF_ERROR(entry.status());
  TaskReader earlier(gateway_.ledger, entry->task_id());
  ASSIGN_OR_RETURN(const bool same, IsSameRequest(request, earlier));
  if (same) return entry->task_id();
  return Invalid("request_id: it was used for another task, ",
                 entry->task_id());
}

absl::StatusOr<std::string> TaskApi::Accept(const v1::SubmitRequest& request,
                                            const v1::Caller& caller) {
  ASSIGN_OR_RETURN(const Scheduler::Place place, scheduler_.Reserve());
  std::string task_id = NewUuid();
  ASSIGN_OR_RETURN(const v1::CheckTaskRequest task,
                   DescribeTask(request, settings_.home));
  // With the executor down, the task can wait: each step is checked when it
  // comes.
  if (const absl::Status allowed = gateway_.peers.CheckTask(task);
      !IsTransient(allowed)) {
    RETURN_IF_ERROR(allowed);
  }
  Draft draft = DraftSubmission(task_id, request, caller, task.chore());
  if (!request.repo().empty()) {
    ASSIGN_OR_RETURN(
        *draft.commit()
             .mutable_submission()
             ->mutable_source()
             ->mutable_commit(),
        gateway_.sources.Fetch(task_id, request.repo(), request.head()));
  }
  const absl::Status appended =
      gateway_.ledger.Append(std::move(draft).Sign(gateway_.key.Current()))
          .status();
  // After an outage, the task may be in the ledger all the same.
  if (!appended.ok() && !IsTransient(appended)) {
    gateway_.sources.Remove(task_id);
  }
  RETURN_IF_ERROR(appended);
  LogInfo("task submitted",
          {{"task_id", task_id}, {"submitter", caller.name()}});
  scheduler_.Enqueue(task_id);
  return task_id;
}

absl::StatusOr<v1::Task> TaskApi::View(TaskReader& task, bool with_output) {
  ASSIGN_OR_RETURN(v1::Task view, ViewTask(task));
  if (with_output) RETURN_IF_ERROR(AddExecOutput(task, view));
  if (!IsFinal(view.state())) {
    view.set_waiting(scheduler_.WaitingFor(task.task_id()));
  }
  return view;
}

absl::StatusOr<v1::Task> TaskApi::Get(const std::string& id) {
  ASSIGN_OR_RETURN(const std::string task_id,
                   ResolveTaskId(gateway_.ledger, id));
  TaskReader task(gateway_.ledger, task_id);
  RETURN_IF_ERROR(task.Refresh());
  return View(task, /*with_output=*/true);
}

absl::StatusOr<v1::ListResponse> TaskApi::List(const v1::ListRequest& request) {
  v1::ListTaskEntriesRequest query;
  query.set_state(request.state());
  query.set_since(request.since());
  query.set_page_size(
      request.page_size() == 0 ? 50 : std::min(request.page_size(), 200U));
  query.set_page_token(request.page_token());
  ASSIGN_OR_RETURN(const auto page, gateway_.ledger.ListTaskEntries(query));
  v1::ListResponse response;
  response.set_next_page_token(page.next_page_token());
  for (const v1::TaskEntry& entry : page.tasks()) {
    TaskReader task(gateway_.ledger, entry.task_id());
    RETURN_IF_ERROR(task.Refresh());
    ASSIGN_OR_RETURN(*response.add_tasks(), View(task, /*with_output=*/false));
  }
  return response;
}

absl::Status TaskApi::Watch(const std::string& id,
                            const std::function<void(const v1::Task&)>& send,
                            const std::function<bool()>& gone) {
  ASSIGN_OR_RETURN(const std::string task_id,
                   ResolveTaskId(gateway_.ledger, id));
  TaskReader task(gateway_.ledger, task_id);
  std::pair<size_t, std::string> sent;
  while (!gone()) {
    RETURN_IF_ERROR(task.Refresh(Millis(500)));
    const std::pair now(task.trail().records().size(),
                        scheduler_.WaitingFor(task_id));
    if (std::exchange(sent, now) == now) continue;
    const bool ended = IsFinal(task.trail().state());
    ASSIGN_OR_RETURN(const v1::Task view, View(task, /*with_output=*/ended));
    send(view);
    if (ended) return absl::OkStatus();
  }
  return Unavailable("the watch was cut off");
}

absl::StatusOr<v1::Task> TaskApi::Cancel(const std::string& id,
                                         const v1::Caller& caller) {
  ASSIGN_OR_RETURN(const std::string task_id,
                   ResolveTaskId(gateway_.ledger, id));
  TaskReader task(gateway_.ledger, task_id);
  RETURN_IF_ERROR(task.Refresh());
  Draft draft(task_id, {task.trail().first().id});
  draft.commit().mutable_cancellation()->set_cancelled_by(caller.name());
  const absl::Status appended =
      gateway_.ledger.Append(std::move(draft).Sign(gateway_.key.Current()))
          .status();
  // The ledger refuses it if the task is cancelled already, or has ended.
  if (!absl::IsFailedPrecondition(appended)) RETURN_IF_ERROR(appended);
  RETURN_IF_ERROR(task.Refresh());
  if (!task.trail().cancelled()) {
    return Precondition("the task has already ended as ",
                        NameOf(task.trail().state()));
  }
  if (task.trail().seal() == nullptr) scheduler_.Cancel(task_id);
  return Get(task_id);
}

absl::StatusOr<v1::Catalog> TaskApi::GetCatalog() const {
  return LoadCatalog(settings_.home);
}

v1::Endpoints TaskApi::GetEndpoints() const {
  v1::Endpoints endpoints;
  endpoints.set_gateway(settings_.gateway.grpc.ToString());
  endpoints.set_ledger(settings_.ledger.grpc.ToString());
  endpoints.set_executor(settings_.executor.grpc.ToString());
  return endpoints;
}

}  // namespace agentvault::gateway
