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

// How long a forge may take over one write.
inline constexpr std::chrono::seconds kWriteTimeout{120};

struct ForgeControl {
  std::stop_token stop = {};
  // Asked after a rate limit's wait, before the write is sent again.
  std::function<absl::Status()> may_still_write = {};
};

// JSON over HTTP to a forge. It waits out a short rate limit, and repeats no
// write that may have taken effect. Each URL is built here, so the token goes
// nowhere that a response points to.
class ForgeApi {
 public:
  ForgeApi(const Location& location, ForgeControl control);

  // `path` follows the API's base. NotFound, PermissionDenied, Unavailable, or
  // else FailedPrecondition, with what the forge said.
  absl::StatusOr<Json> Get(const std::string& path) {
    return Call("GET", location_.api + path, nullptr, Effect::kReads);
  }
  absl::Status Post(const std::string& path, const Json& body) {
    return Call("POST", location_.api + path, body, Effect::kWrites).status();
  }
  absl::Status Delete(const std::string& path) {
    return Call("DELETE", location_.api + path, nullptr, Effect::kWrites)
        .status();
  }
  // A GraphQL query to GitHub. It returns the answer's `data`.
  absl::StatusOr<Json> Query(const std::string& query);

  // Visits each item of every page.
  absl::Status List(const std::string& path,
                    const std::function<void(const Json&)>& visit);

 private:
  enum class Effect : uint8_t { kReads, kWrites };

  absl::StatusOr<Json> Call(const char* method, const std::string& url,
                            const Json& body, Effect effect);
  absl::Status ErrorOf(const HttpRequest& request,
                       const HttpResponse& response) const;

  const Location location_;
  const ForgeControl control_;
};

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_FORGE_FORGE_API_H_
