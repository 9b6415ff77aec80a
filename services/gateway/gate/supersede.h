#ifndef SERVICES_GATEWAY_GATE_SUPERSEDE_H_
#define SERVICES_GATEWAY_GATE_SUPERSEDE_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "services/gateway/gateway.h"

namespace agentvault::gateway {

// Cancels each proposal that awaits approval and has a newer one, and returns
// their tasks, which need sealing.
absl::StatusOr<std::vector<std::string>> SupersedeOlder(
    const Gateway& gateway, const std::string& subject);

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_GATE_SUPERSEDE_H_
