#ifndef SERVICES_GATEWAY_TASKS_INTAKE_H_
#define SERVICES_GATEWAY_TASKS_INTAKE_H_

#include <string>

#include "absl/status/statusor.h"
#include "agentvault/v1/gateway.pb.h"
#include "services/gateway/gateway.h"
#include "services/gateway/tasks/scheduler.h"

namespace agentvault::gateway {

// What is only being inspected, and so has no pin yet.
struct Inspected {
  const v1::AddedRepo* repo = nullptr;
  const v1::Agent* agent = nullptr;
};

// Checks a request, fetches its repository, signs its submission and queues it.
// A repeated request id gets the first task. gateway.proto gives the errors, at
// Submit. Thread-safe.
absl::StatusOr<v1::SubmitResponse> SubmitTask(const Gateway& gateway,
                                              Scheduler& scheduler,
                                              const v1::SubmitRequest& request,
                                              const v1::Caller& caller,
                                              const std::string& rerun_of = "",
                                              Inspected inspected = {});

// The same, for a caller that needs only the task's id.
absl::StatusOr<std::string> TakeIn(const Gateway& gateway, Scheduler& scheduler,
                                   const v1::SubmitRequest& request,
                                   const v1::Caller& caller,
                                   const std::string& rerun_of = "");

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_TASKS_INTAKE_H_
