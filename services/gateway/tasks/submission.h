#ifndef SERVICES_GATEWAY_TASKS_SUBMISSION_H_
#define SERVICES_GATEWAY_TASKS_SUBMISSION_H_

#include <string>

#include "absl/status/statusor.h"
#include "agentvault/v1/executor.pb.h"
#include "agentvault/v1/gateway.pb.h"
#include "lib/base/files.h"
#include "lib/provenance/task_reader.h"

namespace agentvault::gateway {

// InvalidArgument, naming the field and its limit.
absl::Status CheckSubmitRequest(const v1::SubmitRequest& request);

// What makes a repeat of this request known. "" if it has no request id.
std::string RequestKey(const v1::SubmitRequest& request,
                       const v1::Caller& caller);

// What the executor's policy judges: above all, the chore. `home` holds the
// operator's own.
absl::StatusOr<v1::CheckTaskRequest> DescribeTask(
    const v1::SubmitRequest& request, const Path& home);

// The task's first commit, but for its source.
Draft DraftSubmission(const std::string& task_id,
                      const v1::SubmitRequest& request,
                      const v1::Caller& caller, const v1::Chore& chore);

// True if `earlier` was submitted with what `request` asks for.
absl::StatusOr<bool> IsSameRequest(const v1::SubmitRequest& request,
                                   TaskReader& earlier);

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_TASKS_SUBMISSION_H_
