#ifndef SERVICES_GATEWAY_PEERS_PLACEMENT_H_
#define SERVICES_GATEWAY_PEERS_PLACEMENT_H_

#include <string>

#include "absl/status/status.h"
#include "lib/rpc/replicas.h"
#include "services/gateway/peers/peers.h"

namespace agentvault::gateway {

// Gives the task an executor, unless it has one that serves it. It stays with
// the one that holds its files. Else it goes to the least busy that has room.
absl::Status Place(Replicas& executors, const std::string& task_id,
                   Placement& placement);

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_PEERS_PLACEMENT_H_
