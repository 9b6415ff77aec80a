#ifndef SERVICES_GATEWAY_TASKS_CLONE_SWEEP_H_
#define SERVICES_GATEWAY_TASKS_CLONE_SWEEP_H_

#include "absl/status/status.h"
#include "services/gateway/gateway.h"

namespace agentvault::gateway {

// Removes the clones that no runner will: those of tasks that another gateway
// ended, or that a crash kept from the ledger or from being tidied up. With a
// retention, also those that have awaited approval for longer than it; they are
// fetched again if they are needed.
absl::Status SweepClones(const Gateway& gateway);

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_TASKS_CLONE_SWEEP_H_
