// What a person has decided on once, and is not asked about again.

#ifndef SERVICES_GATEWAY_GATE_DECLINED_H_
#define SERVICES_GATEWAY_GATE_DECLINED_H_

#include <string>

#include "absl/status/statusor.h"
#include "agentvault/v1/chore.pb.h"
#include "services/gateway/gate/task_repo.h"
#include "services/gateway/gateway.h"

namespace agentvault::gateway {

// Why a patch is withheld. A task's id follows, and is read back from there.
inline constexpr const char* kRepeats =
    "the same patch was rejected or approved in task ";

// Both look at all that was rejected in the subject, and at what was approved
// among its latest 400 tasks.

// Sets `declined` and `rejected_together`. A group that was approved counts as
// rejected once its pull request, or with no forge its branch, is gone.
absl::Status AddDeclinedKeys(const Gateway& gateway, const std::string& subject,
                             v1::RepoSettings& settings);

struct Candidate {
  std::string patch;
  // The commit that it is for, and the tree that it makes of it.
  std::string base;
  std::string tree;
};
// The task that made this very change, at the same place in the same files, or
// "". Its commits tell, so an erased task is found too.
absl::StatusOr<std::string> FindSameChange(const Gateway& gateway,
                                           const std::string& subject,
                                           const TaskRepo& place,
                                           const Candidate& candidate);

// The key of a pull request whose title is such as "Bump a from 1 to 2", or "".
std::string KeyInTitle(const std::string& title);

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_GATE_DECLINED_H_
