#ifndef SERVICES_GATEWAY_API_REST_SERVER_H_
#define SERVICES_GATEWAY_API_REST_SERVER_H_

#include <memory>

#include "absl/status/statusor.h"
#include "lib/access/credentials.h"
#include "lib/config/settings.h"
#include "services/gateway/api/routes.h"

namespace agentvault::gateway {

// Serves the routes until the handle is destroyed. It refuses a Host that it
// does not know, which is how DNS rebinding looks, and another site's requests.
absl::StatusOr<std::shared_ptr<void>> ServeRest(const Settings& settings,
                                                Routes routes,
                                                Authenticator authenticate);

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_API_REST_SERVER_H_
