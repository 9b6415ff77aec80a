#ifndef SERVICES_GATEWAY_API_REST_SERVER_H_
#define SERVICES_GATEWAY_API_REST_SERVER_H_

#include <memory>

#include "absl/status/statusor.h"
#include "lib/access/credentials.h"
#include "lib/config/settings.h"
#include "services/gateway/tasks/task_api.h"

namespace agentvault::gateway {

// Serves the REST routes of docs/api.md until the handle is destroyed.
absl::StatusOr<std::shared_ptr<void>> ServeRest(const Address& address,
                                                TaskApi& api,
                                                Authenticator authenticate);

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_API_REST_SERVER_H_
