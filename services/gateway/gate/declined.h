// What a person has decided on once, and is not asked about again.

#ifndef SERVICES_GATEWAY_GATE_DECLINED_H_
#define SERVICES_GATEWAY_GATE_DECLINED_H_

#include <string>

#include "absl/status/statusor.h"
#include "agentvault/v1/chore.pb.h"
#include "services/gateway/gateway.h"
#include "services/gateway/repo/workplace.h"

namespace agentvault::gateway {

// Both look at what was rejected or approved among the subject's latest 400
// tasks.

// Sets `declined` and `rejected_together`.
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
                                           const Workplace& place,
                                           const Candidate& candidate);

// The key of a pull request whose title is such as "Bump a from 1 to 2", or "".
std::string KeyInTitle(const std::string& title);

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_GATE_DECLINED_H_
