#include "services/gateway/tasks/task_api.h"

#include <algorithm>
#include <utility>

#include "lib/access/ownership.h"
#include "lib/access/roles.h"
#include "lib/base/status.h"
#include "lib/catalog/catalog.h"
#include "lib/task/task_view.h"
#include "lib/task/timeline.h"
#include "services/gateway/gate/gate.h"
#include "services/gateway/tasks/intake.h"
#include "services/gateway/tasks/repo_api.h"
#include "services/gateway/tasks/submission.h"

namespace agentvault::gateway {
namespace {

constexpr Millis kWatchPoll{500};

// Each message of a watch holds the whole task. A long task's messages come
// less often, so that they take the same share of the time as a short one's.
Millis PauseAfter(const v1::Task& view) {
  // A coding agent's one step stands for many.
  if (!view.timeline().empty()) return kWatchPoll;
  return std::min(Millis(view.steps_size() + view.blocks_size()), kWatchPoll);
}

}  // namespace

absl::StatusOr<v1::SubmitResponse> TaskApi::Submit(
    const v1::SubmitRequest& request, const Caller& caller) {
  return SubmitTask(gateway_, scheduler_, request, caller);
}

absl::StatusOr<v1::SubmitResponse> TaskApi::Rerun(
    const v1::RerunRequest& request, const Caller& caller) {
  ASSIGN_OR_RETURN(TaskReader task, Open(request.task_id(), caller));
  if (task.trail().has_erasure())
    return Precondition("the task's content was erased");
  ASSIGN_OR_RETURN(v1::SubmitRequest again, RequestOf(task));
  again.set_request_id(request.request_id());
  return SubmitTask(gateway_, scheduler_, again, caller, task.task_id());
}

absl::StatusOr<TaskReader> TaskApi::Open(const std::string& id,
                                         const Caller& caller) const {
  ASSIGN_OR_RETURN(const v1::TaskEntry entry,
                   FindTaskFor(gateway_.ledger, caller, "Gateway.Get", id));
  TaskReader task(gateway_.ledger, entry.task_id());
  RETURN_IF_ERROR(task.Refresh());
  return task;
}

absl::StatusOr<v1::Task> TaskApi::View(TaskReader& task, bool with_output) {
  ASSIGN_OR_RETURN(v1::Task view, ViewTask(task));
  if (with_output) {
    RETURN_IF_ERROR(AddExecOutput(task, view));
    RETURN_IF_ERROR(AddSetupDetails(task, view));
  }
  if (!IsAtRest(view.state()))
    view.set_waiting(scheduler_.WaitingFor(task.task_id()));
  return view;
}

absl::StatusOr<v1::Task> TaskApi::Get(const v1::GetRequest& request,
                                      const Caller& caller) {
  ASSIGN_OR_RETURN(
      const v1::TaskEntry entry,
      FindTaskFor(gateway_.ledger, caller, "Gateway.Get", request.task_id()));
  ASSIGN_OR_RETURN(const ReaderCache::Loan task,
                   readers_.Read(entry.task_id()));
  ASSIGN_OR_RETURN(v1::Task view, View(*task, /*with_output=*/true));
  RETURN_IF_ERROR(AddTimeline(*task, view));
  return view;
}

absl::StatusOr<v1::ListEventsResponse> TaskApi::ListEvents(
    const v1::ListEventsRequest& request, const Caller& caller) {
  ASSIGN_OR_RETURN(const v1::TaskEntry entry,
                   FindTaskFor(gateway_.ledger, caller, "Gateway.ListEvents",
                               request.task_id()));
  ASSIGN_OR_RETURN(const ReaderCache::Loan task,
                   readers_.Read(entry.task_id()));
  return ReadEvents(*task, request);
}

absl::StatusOr<v1::ListResponse> TaskApi::List(const v1::ListRequest& request,
                                               const Caller& caller) {
  v1::ListTaskEntriesRequest query;
  query.set_state(request.state());
  query.set_since(request.since());
  query.set_page_size(
      request.page_size() == 0 ? 50 : std::min(request.page_size(), 200U));
  query.set_page_token(request.page_token());
  if (IsHeldToOwnTasks(caller, "Gateway.List"))
    query.set_subject(SubmitterSubject(caller.name()));
  ASSIGN_OR_RETURN(const auto page, gateway_.ledger.ListTaskEntries(query));
  v1::ListResponse response;
  response.set_next_page_token(page.next_page_token());
  for (const v1::TaskEntry& entry : page.tasks()) {
    ASSIGN_OR_RETURN(const ReaderCache::Loan task,
                     readers_.Read(entry.task_id()));
    v1::Task& view = *response.add_tasks();
    ASSIGN_OR_RETURN(view, View(*task, /*with_output=*/false));
    if (request.brief()) MakeBrief(view);
  }
  return response;
}

absl::Status TaskApi::Watch(const std::string& id, const Caller& caller,
                            const std::function<void(const v1::Task&)>& send,
                            const std::function<bool()>& gone) {
  ASSIGN_OR_RETURN(TaskReader task, Open(id, caller));
  std::pair<size_t, std::string> sent;
  Clock::time_point due;
  while (!gone()) {
    const std::pair now(task.trail().records().size(),
                        scheduler_.WaitingFor(task.task_id()));
    const bool resting = IsAtRest(task.trail().state());
    if (sent != now && (resting || Clock::now() >= due)) {
      ASSIGN_OR_RETURN(v1::Task view, View(task, /*with_output=*/resting));
      RETURN_IF_ERROR(AddTimeline(task, view));
      send(view);
      if (resting) return absl::OkStatus();
      sent = now;
      due = Clock::now() + PauseAfter(view);
    }
    RETURN_IF_ERROR(task.Refresh(
        sent == now ? kWatchPoll
                    : std::max(std::chrono::ceil<Millis>(due - Clock::now()),
                               Millis(0))));
  }
  return Unavailable("the watch was interrupted");
}

absl::StatusOr<v1::Task> TaskApi::Cancel(const v1::CancelRequest& request,
                                         const Caller& caller) {
  ASSIGN_OR_RETURN(TaskReader task, Open(request.task_id(), caller));
  Draft draft(task.task_id(), {task.trail().first().id});
  draft.commit().mutable_cancellation()->set_cancelled_by(caller.name());
  absl::Status appended = gateway_.Append(std::move(draft));
  // The ledger refuses it if the task is cancelled already, or is past that.
  if (!absl::IsFailedPrecondition(appended)) RETURN_IF_ERROR(appended);
  RETURN_IF_ERROR(task.Refresh());
  if (!task.trail().cancelled()) {
    if (task.trail().seal() == nullptr) return appended;
    return Precondition("the task has already ended as ",
                        NameOf(task.trail().state()));
  }
  if (task.trail().seal() == nullptr) scheduler_.Cancel(task.task_id());
  RETURN_IF_ERROR(task.Refresh());
  return View(task, /*with_output=*/true);
}

absl::StatusOr<v1::PreviewResponse> TaskApi::Preview(
    const v1::PreviewRequest& request, const Caller& caller) {
  ASSIGN_OR_RETURN(TaskReader task, Open(request.task_id(), caller));
  return gateway::Preview(gateway_, task, request.edits());
}

absl::StatusOr<v1::Task> TaskApi::Decide(
    const std::string& id, const Caller& caller,
    const std::function<absl::Status(TaskReader&)>& sign) {
  ASSIGN_OR_RETURN(TaskReader task, Open(id, caller));
  RETURN_IF_ERROR(sign(task));
  scheduler_.Resume(task.task_id());
  RETURN_IF_ERROR(task.Refresh());
  return View(task, /*with_output=*/false);
}

absl::StatusOr<v1::Task> TaskApi::Approve(const v1::ApproveRequest& request,
                                          const Caller& caller) {
  return Decide(request.task_id(), caller, [&](TaskReader& task) {
    return gateway::Approve(gateway_, task, request, caller.name());
  });
}

absl::StatusOr<v1::Task> TaskApi::Reject(const v1::RejectRequest& request,
                                         const Caller& caller) {
  return Decide(request.task_id(), caller, [&](TaskReader& task) {
    return gateway::Reject(gateway_, task, request.note(), caller.name());
  });
}

absl::StatusOr<v1::Task> TaskApi::RetryPublication(
    const v1::RetryPublicationRequest& request, const Caller& caller) {
  return Decide(request.task_id(), caller, [&](TaskReader& task) {
    return gateway::RetryPublication(gateway_, task);
  });
}

absl::StatusOr<v1::Report> TaskApi::GetReport(
    const v1::GetReportRequest& request, const Caller& caller) {
  return reporter_.Make(request, IsHeldToOwnTasks(caller, "Gateway.GetReport")
                                     ? caller.name()
                                     : "");
}

absl::StatusOr<v1::Catalog> TaskApi::GetCatalog(
    const v1::GetCatalogRequest& /*request*/, const Caller& /*caller*/) {
  return LoadCatalog(gateway_.settings.home);
}

absl::StatusOr<v1::Endpoints> TaskApi::GetEndpoints(
    const v1::GetEndpointsRequest& /*request*/, const Caller& /*caller*/) {
  v1::Endpoints endpoints;
  endpoints.set_gateway(gateway_.settings.gateway.grpc.ToString());
  endpoints.set_ledger(gateway_.settings.ledger.grpc.ToString());
  endpoints.set_executor(gateway_.settings.executor.grpc.ToString());
  return endpoints;
}

}  // namespace agentvault::gateway
