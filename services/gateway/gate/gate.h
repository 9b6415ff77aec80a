// What a person may do with a task that awaits approval.

#ifndef SERVICES_GATEWAY_GATE_GATE_H_
#define SERVICES_GATEWAY_GATE_GATE_H_

#include <string>

#include "absl/status/statusor.h"
#include "agentvault/v1/gateway.pb.h"
#include "services/gateway/gateway.h"

namespace agentvault::gateway {

// gateway.proto documents each. They only sign the decision: the task's runner
// acts on it.

absl::StatusOr<v1::PreviewResponse> Preview(const Gateway& gateway,
                                            TaskReader& task,
                                            const v1::Edits& edits);
absl::Status Approve(const Gateway& gateway, TaskReader& task,
                     const v1::ApproveRequest& request,
                     const std::string& approver);
absl::Status Reject(const Gateway& gateway, TaskReader& task,
                    const std::string& note, const std::string& approver);
absl::Status RetryPublication(const Gateway& gateway, TaskReader& task);

// The intent to publish what the task's approval names.
Draft DraftPublication(const TaskReader& task);

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_GATE_GATE_H_
