#ifndef SERVICES_GATEWAY_TASKS_ADDED_AGENTS_H_
#define SERVICES_GATEWAY_TASKS_ADDED_AGENTS_H_

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "agentvault/v1/agents.pb.h"
#include "lib/record/ledger_api.h"
#include "services/gateway/gateway.h"

namespace agentvault::gateway {

// By name. None has `offered`.
using AddedAgents = std::map<std::string, v1::ListAgentsResponse::Entry>;
absl::StatusOr<AddedAgents> ReadAddedAgents(LedgerApi& ledger);

// The one that a task gets. The error says how to add it, or which there are.
absl::StatusOr<v1::Agent> FindAddedAgent(const Gateway& gateway,
                                         const std::string& name);

// InvalidArgument, listing those that are on offer, if no file has that name.
absl::StatusOr<v1::Agent> FindOfferedAgent(const Path& home,
                                           const std::string& name);

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_TASKS_ADDED_AGENTS_H_
