#ifndef SERVICES_GATEWAY_FORGE_FORGE_API_H_
#define SERVICES_GATEWAY_FORGE_FORGE_API_H_

#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "lib/base/json.h"
#include "lib/net/http_client.h"
#include "services/gateway/repo/location.h"

namespace agentvault::gateway {

// JSON over HTTP to a forge. It waits out a short rate limit, and repeats no
// write that may have taken effect. Each URL is built here, so the token goes
// nowhere that a response points to.
class ForgeApi {
 public:
  ForgeApi(const Location& location, std::stop_token stop);

  // `path` follows the API's base. NotFound, PermissionDenied, Unavailable, or
  // else FailedPrecondition, with what the forge said.
  absl::StatusOr<Json> Get(const std::string& path) {
    return Call("GET", path, nullptr);
  }
  absl::Status Post(const std::string& path, const Json& body) {
    return Call("POST", path, body).status();
  }
  absl::Status Delete(const std::string& path) {
    return Call("DELETE", path, nullptr).status();
  }

  // Visits each item of every page.
  absl::Status List(const std::string& path,
                    const std::function<void(const Json&)>& visit);

 private:
  absl::StatusOr<Json> Call(const char* method, const std::string& path,
                            const Json& body);
  absl::Status ErrorOf(const HttpRequest& request,
                       const HttpResponse& response) const;

  const Location location_;
  const std::stop_token stop_;
};

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_FORGE_FORGE_API_H_
