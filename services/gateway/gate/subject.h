// A subject groups the tasks that do the same job in the same place: one chore,
// repository, and branch or pull request.

#ifndef SERVICES_GATEWAY_GATE_SUBJECT_H_
#define SERVICES_GATEWAY_GATE_SUBJECT_H_

#include <string>

#include "absl/status/statusor.h"
#include "agentvault/v1/chore.pb.h"
#include "agentvault/v1/publish.pb.h"
#include "services/gateway/gateway.h"

namespace agentvault::gateway {

// Newest first.
absl::StatusOr<v1::ListTaskEntriesResponse> ListBySubject(
    const Gateway& gateway, const std::string& subject, uint32_t most);

// A chore that needs a repository or a diff does one thing, whatever the task's
// text says. For any other chore, the text is part of the subject.
std::string SubjectOf(const v1::Chore& chore, const std::string& task,
                      const v1::Destination& destination);

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_GATE_SUBJECT_H_
