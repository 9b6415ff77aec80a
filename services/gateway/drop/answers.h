#ifndef SERVICES_GATEWAY_DROP_ANSWERS_H_
#define SERVICES_GATEWAY_DROP_ANSWERS_H_

#include <string>

#include "absl/status/statusor.h"
#include "lib/drop/note.h"
#include "services/gateway/config/config.pb.h"
#include "services/gateway/gateway.h"
#include "services/gateway/tasks/scheduler.h"

namespace agentvault::gateway {

// Does what a trusted note asks, and returns the id of its task. Doing it again
// does nothing twice. An error that is not transient is the note's refusal.
absl::StatusOr<std::string> ActOn(const Gateway& gateway, Scheduler& scheduler,
                                  const SignedNote& note,
                                  const ConfigFile::Sender& sender);

// For a task at rest. Of its content it has the proposal, which the audit agent
// has read, and nothing else.
absl::StatusOr<v1::ResultNote> ResultOf(const Gateway& gateway,
                                        const std::string& task_id);

// Adds the root's commits, and returns the ledger's origin.
absl::StatusOr<std::string> AddKeys(LogReader& ledger, v1::ResultNote& result);

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_DROP_ANSWERS_H_
