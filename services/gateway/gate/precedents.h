// What earlier tasks with the same subject mean for a new one.

#ifndef SERVICES_GATEWAY_GATE_PRECEDENTS_H_
#define SERVICES_GATEWAY_GATE_PRECEDENTS_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agentvault/v1/chore.pb.h"
#include "agentvault/v1/publish.pb.h"
#include "services/gateway/gateway.h"

namespace agentvault::gateway {

// Newest first.
absl::StatusOr<v1::ListTaskEntriesResponse> ListAbout(
    const Gateway& gateway, const std::string& subject, uint32_t most);

// A chore that needs a repository or a diff does one thing, whatever the task's
// words are. For any other, the words are part of what the task is about.
std::string SubjectOf(const v1::Chore& chore, const std::string& task,
                      const v1::Destination& destination);

// The newest 200 notes of the latest 100 tasks with this key. Those of a task
// that was rejected, or is held and not approved, are left out, and the task is
// named.
absl::StatusOr<v1::Memory> Recollect(const Gateway& gateway,
                                     const std::string& memory_key);

// 1, 2 or 3; none if a task of this subject has dealt with this commit, or is
// doing so. One that failed has not, nor one whose model failed, nor one that
// was cut short before `tonight`.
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
