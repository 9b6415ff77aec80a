#ifndef SERVICES_GATEWAY_GATE_TASK_REPO_H_
#define SERVICES_GATEWAY_GATE_TASK_REPO_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "services/gateway/gateway.h"
#include "services/gateway/repo/location.h"

namespace agentvault::gateway {

// The task's repository as gateway.toml has it now, and its clone.
struct TaskRepo {
  static absl::StatusOr<TaskRepo> Open(const Gateway& gateway,
                                       TaskReader& task);

  v1::Destination destination;
  Location location;
  BareRepo clone;

  uint64_t max_bytes = 0;
};

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_GATE_TASK_REPO_H_
