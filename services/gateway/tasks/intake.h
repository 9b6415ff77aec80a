#ifndef SERVICES_GATEWAY_TASKS_INTAKE_H_
#define SERVICES_GATEWAY_TASKS_INTAKE_H_

#include <string>

#include "absl/status/statusor.h"
#include "agentvault/v1/gateway.pb.h"
#include "services/gateway/gateway.h"
#include "services/gateway/tasks/scheduler.h"

namespace agentvault::gateway {

// Checks a request, fetches its repository, signs its submission and queues it.
// A repeated request id gets the first task. gateway.proto gives the errors, at
// Submit. `as_added` stands in for the pin of the repository. Thread-safe.
absl::StatusOr<v1::SubmitResponse> SubmitTask(
    const Gateway& gateway, Scheduler& scheduler,
    const v1::SubmitRequest& request, const v1::Caller& caller,
    const std::string& rerun_of = "", const v1::AddedRepo* as_added = nullptr);

// The same, for a caller that needs only the task's id.
absl::StatusOr<std::string> TakeIn(const Gateway& gateway, Scheduler& scheduler,
                                   const v1::SubmitRequest& request,
                                   const v1::Caller& caller,
                                   const std::string& rerun_of = "");

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_TASKS_INTAKE_H_
