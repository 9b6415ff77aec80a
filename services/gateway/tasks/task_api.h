#ifndef SERVICES_GATEWAY_TASKS_TASK_API_H_
#define SERVICES_GATEWAY_TASKS_TASK_API_H_

#include <functional>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "agentvault/v1/gateway.pb.h"
#include "lib/config/settings.h"
#include "services/gateway/tasks/runner.h"
#include "services/gateway/tasks/scheduler.h"

namespace agentvault::gateway {

// What gRPC and REST are both thin adapters on. gateway.proto documents each
// call. Its callers have been admitted already. Thread-safe.
class TaskApi {
 public:
  // All of these must outlive it.
  TaskApi(const Settings& settings, const Gateway& gateway,
          Scheduler& scheduler)
      : settings_(settings), gateway_(gateway), scheduler_(scheduler) {}

  absl::StatusOr<v1::SubmitResponse> Submit(const v1::SubmitRequest& request,
                                            const v1::Caller& caller);
  absl::StatusOr<v1::Task> Get(const std::string& id);
  absl::StatusOr<v1::ListResponse> List(const v1::ListRequest& request);
  // `gone` says that the caller has hung up.
  absl::Status Watch(const std::string& id,
                     const std::function<void(const v1::Task&)>& send,
                     const std::function<bool()>& gone);
  absl::StatusOr<v1::Task> Cancel(const std::string& id,
                                  const v1::Caller& caller);
  absl::StatusOr<v1::Catalog> GetCatalog() const;
  v1::Endpoints GetEndpoints() const;

 private:
  // The task that an earlier copy of this request made, if there is one.
  absl::StatusOr<std::optional<std::string>> FindRepeat(
      const v1::SubmitRequest& request, const v1::Caller& caller);
  absl::StatusOr<std::string> Accept(const v1::SubmitRequest& request,
                                     const v1::Caller& caller);
  absl::StatusOr<v1::Task> View(TaskReader& task, bool with_output);

  const Settings& settings_;
  const Gateway& gateway_;
  Scheduler& scheduler_;
};

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_TASKS_TASK_API_H_
