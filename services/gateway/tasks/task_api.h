#ifndef SERVICES_GATEWAY_TASKS_TASK_API_H_
#define SERVICES_GATEWAY_TASKS_TASK_API_H_

#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "agentvault/v1/gateway.pb.h"
#include "lib/task/reader_cache.h"
#include "services/gateway/gateway.h"
#include "services/gateway/report/reporter.h"
#include "services/gateway/tasks/scheduler.h"

namespace agentvault::gateway {

// What gRPC and REST are both thin adapters on. gateway.proto documents each
// call. Its callers have been admitted already. Thread-safe.
class TaskApi {
 public:
  // All of these must outlive it.
  TaskApi(const Gateway& gateway, Scheduler& scheduler, Reporter& reporter)
      : gateway_(gateway), scheduler_(scheduler), reporter_(reporter) {}

  template <typename Response>
  using Or = absl::StatusOr<Response>;
  using Caller = v1::Caller;

  Or<v1::SubmitResponse> Submit(const v1::SubmitRequest& request,
                                const Caller& caller);
  Or<v1::SubmitResponse> Rerun(const v1::RerunRequest& request,
                               const Caller& caller);
  Or<v1::Task> Get(const v1::GetRequest& request, const Caller& caller);
  Or<v1::ListEventsResponse> ListEvents(const v1::ListEventsRequest& request,
                                        const Caller& caller);
  Or<v1::ListResponse> List(const v1::ListRequest& request,
                            const Caller& caller);
  // `gone` says that the caller has hung up.
  absl::Status Watch(const std::string& id, const Caller& caller,
                     const std::function<void(const v1::Task&)>& send,
                     const std::function<bool()>& gone);
  Or<v1::Task> Cancel(const v1::CancelRequest& request, const Caller& caller);

  Or<v1::PreviewResponse> Preview(const v1::PreviewRequest& request,
                                  const Caller& caller);
  Or<v1::Task> Approve(const v1::ApproveRequest& request, const Caller& caller);
  Or<v1::Task> Reject(const v1::RejectRequest& request, const Caller& caller);
  Or<v1::Task> RetryPublication(const v1::RetryPublicationRequest& request,
                                const Caller& caller);

  Or<v1::Report> GetReport(const v1::GetReportRequest& request,
                           const Caller& caller);
  Or<v1::Catalog> GetCatalog(const v1::GetCatalogRequest& request,
                             const Caller& caller);
  Or<v1::Endpoints> GetEndpoints(const v1::GetEndpointsRequest& request,
                                 const Caller& caller);

  // A long wait should end.
  bool stopping() const { return scheduler_.stopped(); }

 private:
  // To a submitter, another's task does not exist.
  Or<TaskReader> Open(const std::string& id, const Caller& caller) const;
  Or<v1::Task> View(TaskReader& task, bool with_output);
  // Signs a decision, and has a runner act on it.
  Or<v1::Task> Decide(const std::string& id, const Caller& caller,
                      const std::function<absl::Status(TaskReader&)>& sign);

  const Gateway& gateway_;
  Scheduler& scheduler_;
  Reporter& reporter_;
  // For callers who poll.
  ReaderCache readers_{gateway_.ledger};
};

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_TASKS_TASK_API_H_
