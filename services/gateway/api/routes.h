#ifndef SERVICES_GATEWAY_API_ROUTES_H_
#define SERVICES_GATEWAY_API_ROUTES_H_

#include "services/gateway/api/route.h"
#include "services/gateway/schedule/timetable.h"
#include "services/gateway/tasks/task_api.h"

namespace agentvault::gateway {

// The arguments must outlive the routes. docs/api.md lists them.

// One for each RPC, and the forges' webhooks.
Routes ApiRoutes(TaskApi& api, const Settings& settings, Timetable& timetable);
// The web page's files, and what only it needs: signing in, and the ledger.
Routes PageRoutes(const Gateway& gateway);
// MCP over Streamable HTTP.
Routes McpRoutes(TaskApi& api, const Gateway& gateway);

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_API_ROUTES_H_
