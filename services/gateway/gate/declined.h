// What a person has decided on once, and is not asked about again.

#ifndef SERVICES_GATEWAY_GATE_DECLINED_H_
#define SERVICES_GATEWAY_GATE_DECLINED_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "agentvault/v1/chore.pb.h"
#include "services/gateway/gate/task_repo.h"
#include "services/gateway/gateway.h"

namespace agentvault::gateway {

// A patch that is not proposed, because an earlier task's same patch was
// decided on. Its text is stored as the proposal's `withheld`, so it must never
// change.
struct Repeat {
  static std::optional<Repeat> Parse(absl::string_view withheld);
  std::string ToString() const;

  std::string task_id;
};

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
                                           const TaskRepo& repo,
                                           const Candidate& candidate);

// The key of a pull request whose title is such as "Bump a from 1 to 2", or "".
std::string KeyInTitle(const std::string& title);

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_GATE_DECLINED_H_
