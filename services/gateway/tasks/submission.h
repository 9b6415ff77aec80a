#ifndef SERVICES_GATEWAY_TASKS_SUBMISSION_H_
#define SERVICES_GATEWAY_TASKS_SUBMISSION_H_

#include <string>

#include "absl/status/statusor.h"
#include "agentvault/v1/executor.pb.h"
#include "agentvault/v1/gateway.pb.h"
#include "lib/base/files.h"
#include "lib/task/task_reader.h"

namespace agentvault::gateway {

// InvalidArgument, naming the field and its limit.
absl::Status CheckSubmitRequest(const v1::SubmitRequest& request);

// What makes a repeat of this request known. "" if it has no request id.
std::string RequestKey(const v1::SubmitRequest& request,
                       const v1::Caller& caller);

// PermissionDenied unless the caller's token allows this chore and repository.
absl::Status CheckScope(const v1::Caller& caller,
                        const v1::CheckTaskRequest& task);

// What the executor's policy judges, but for the repository. `home` holds the
// operator's own chores.
absl::StatusOr<v1::CheckTaskRequest> DescribeTask(
    const v1::SubmitRequest& request, const Path& home);

// Gives the chore the tools of its MCP servers as they were pinned, so that a
// model never reads what a server says of itself now.
absl::Status AddPinnedMcpTools(LedgerApi& ledger, v1::Chore& chore);

// The task's first commit, but for its source and budget.
Draft DraftSubmission(const std::string& task_id,
                      const v1::SubmitRequest& request,
                      const v1::Caller& caller, const v1::Chore& chore);

// What the task was submitted with.
absl::StatusOr<v1::SubmitRequest> RequestOf(TaskReader& task);

// True if `earlier` was submitted with what `request` asks for.
absl::StatusOr<bool> IsSameRequest(const v1::SubmitRequest& request,
                                   TaskReader& earlier);

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_TASKS_SUBMISSION_H_
