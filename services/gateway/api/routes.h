#ifndef SERVICES_GATEWAY_API_ROUTES_H_
#define SERVICES_GATEWAY_API_ROUTES_H_

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agentvault/v1/ledger.pb.h"
#include "lib/base/json.h"
#include "lib/base/proto_json.h"
#include "services/gateway/schedule/timetable.h"
#include "services/gateway/tasks/agent_api.h"
#include "services/gateway/tasks/repo_api.h"
#include "services/gateway/tasks/task_api.h"

namespace agentvault::gateway {

struct HttpCall {
  // What follows the route's path.
  std::string tail;
  std::map<std::string, std::string> query;
  // "" if there is no such header.
  std::function<std::string(const char*)> header;
  std::string body;
  v1::Caller caller;
};

struct HttpAnswer {
  std::string body;
  std::string content_type = "application/json";
  // If set, a browser saves it under this name.
  std::string file_name = {};
  int status = 200;
};

struct Route {
  std::string method;
  // One that ends in "/" takes a tail, such as a task's id.
  std::string path;
  // The rule of lib/access/roles.cc that it stands for. With none, it takes no
  // token.
  const char* rule;
  std::function<absl::StatusOr<HttpAnswer>(const HttpCall&)> handle;
  size_t max_body_bytes = size_t{1} << 20;
  // Probes and forges reach it by names that nobody has listed.
  bool any_host = false;
};
using Routes = std::vector<Route>;

inline HttpAnswer AsAnswer(const Json& value) {
  return {DumpJson(value) + "\n"};
}

// The arguments must outlive the routes. docs/api.md lists them.

// One for each RPC, and the forges' webhooks.
Routes ApiRoutes(TaskApi& api, RepoApi& repos, AgentApi& agents,
                 const Settings& settings, Timetable& timetable);
// The web page's files, and what only it needs: signing in, and the ledger.
Routes PageRoutes(const Gateway& gateway);
// MCP over Streamable HTTP.
Routes McpRoutes(TaskApi& api, const Gateway& gateway);

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_API_ROUTES_H_
