// The policy's `grants`: which step gets which network access, and the lethal
// trifecta.

#ifndef SERVICES_EXECUTOR_POLICY_ACCESS_H_
#define SERVICES_EXECUTOR_POLICY_ACCESS_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "agentvault/v1/executor.pb.h"
#include "services/executor/policy/policy.pb.h"

namespace agentvault::executor {

// What one step may reach.
struct Access {
  std::vector<std::string> profiles;
  // The grant's `accept_trifecta`, if the step has all three parts of the
  // trifecta.
  std::string trifecta_reason;
};

// True if the policy's `public_repos` names it.
bool IsPublicRepo(const PolicyFile& policy, const std::string& repo);

// An error starts with the path of the setting at fault.
absl::Status CheckGrants(const PolicyFile& policy);

// `standard` is the chore's standard step that this one is, or null.
// PermissionDenied if the chore is not the one that was granted;
// FailedPrecondition, with the remedies, if the step would have private data,
// untrusted content and network access.
absl::StatusOr<Access> AccessFor(const PolicyFile& policy,
                                 const v1::CheckTaskRequest& task,
                                 const v1::PlannedStep* standard);

// FailedPrecondition unless every step that the task could take has its access.
absl::Status CheckEveryStep(const PolicyFile& policy,
                            const v1::CheckTaskRequest& task);

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_POLICY_ACCESS_H_
