// What earlier tasks with the same subject mean for a new one.

#ifndef SERVICES_GATEWAY_GATE_PRECEDENTS_H_
#define SERVICES_GATEWAY_GATE_PRECEDENTS_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agentvault/v1/chore.pb.h"
#include "agentvault/v1/publish.pb.h"
#include "services/gateway/gateway.h"

namespace agentvault::gateway {

// A chore that needs a repository or a diff does one thing, whatever the task's
// words are. For any other, the words are part of what the task is about.
std::string SubjectOf(const v1::Chore& chore, const std::string& task,
                      const v1::Destination& destination);

// What was rejected or approved, among the subject's latest 400 tasks.
struct Declined {
  static absl::StatusOr<Declined> Read(const Gateway& gateway,
                                       const std::string& subject);

  std::vector<std::string> keys;
  // By PatchKey: the task that had that patch.
  std::map<std::string, std::string> patches;
};
// The same for two patches that change the same lines in the same way.
std::string PatchKey(const std::string& patch);

// The key of a pull request whose title is such as "Bump a from 1 to 2", or "".
std::string KeyInTitle(const std::string& title);

// The newest 200 notes of the latest 100 tasks with this key. Those of a task
// that was rejected, or is held and not approved, are left out.
absl::StatusOr<v1::Memory> Recollect(const Gateway& gateway,
                                     const std::string& memory_key);

// 1, 2 or 3; none if a task of this subject has dealt with this commit, or is
// doing so. One that failed has not, nor one that was cut short before
// `tonight`.
absl::StatusOr<std::optional<int>> NextAttempt(const Gateway& gateway,
                                               const std::string& subject,
                                               const std::string& commit,
                                               absl::Time tonight);

// Cancels each proposal that awaits approval and has a newer one, and returns
// their tasks, which need sealing.
absl::StatusOr<std::vector<std::string>> SupersedeOlder(
    const Gateway& gateway, const std::string& subject);

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_GATE_PRECEDENTS_H_
