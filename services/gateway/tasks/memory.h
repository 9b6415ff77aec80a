#ifndef SERVICES_GATEWAY_TASKS_MEMORY_H_
#define SERVICES_GATEWAY_TASKS_MEMORY_H_

#include <string>

#include "absl/status/statusor.h"
#include "agentvault/v1/chore.pb.h"
#include "services/gateway/gateway.h"

namespace agentvault::gateway {

// The newest 200 notes of the latest 100 tasks with this key. Those of a task
// that was rejected, or is held and not approved, are left out, and the task is
// named.
absl::StatusOr<v1::Memory> ReadMemory(const Gateway& gateway,
                                      const std::string& memory_key);

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_TASKS_MEMORY_H_
