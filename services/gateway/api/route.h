#ifndef SERVICES_GATEWAY_API_ROUTE_H_
#define SERVICES_GATEWAY_API_ROUTE_H_

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agentvault/v1/ledger.pb.h"
#include "lib/base/json.h"
#include "lib/base/proto_json.h"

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

// Fills a request from the query and the body, which is JSON or nothing.
absl::Status ReadCall(const HttpCall& call, google::protobuf::Message& request);

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_API_ROUTE_H_
