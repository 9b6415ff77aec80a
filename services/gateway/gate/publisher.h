#ifndef SERVICES_GATEWAY_GATE_PUBLISHER_H_
#define SERVICES_GATEWAY_GATE_PUBLISHER_H_

#include <stop_token>

#include "absl/status/statusor.h"
#include "services/gateway/gateway.h"

namespace agentvault::gateway {

// Does what the task's open `publication` intends, and returns its result's
// commit. It looks before each write and reads back after, so it can be called
// again after a crash at any point. A failure is a result too; an error means
// that it was stopped, that the ledger is down, that the disk is full, or that
// another gateway has the task.
absl::StatusOr<Draft> Publish(const Gateway& gateway, TaskReader& task,
                              const std::stop_token& stop);

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_GATE_PUBLISHER_H_
