#ifndef SERVICES_GATEWAY_SCHEDULE_WEBHOOK_H_
#define SERVICES_GATEWAY_SCHEDULE_WEBHOOK_H_

#include <functional>
#include <string>

#include "absl/time/time.h"

namespace agentvault::gateway {

// True if GitHub, GitLab or Gitea sent this request with that secret. `header`
// takes a name in lower case. Nothing in the body is ever acted on, so a replay
// only makes the gateway look at the forge once more.
bool IsSignedWebhook(const std::string& secret,
                     const std::function<std::string(const char*)>& header,
                     const std::string& body, absl::Time now);

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_SCHEDULE_WEBHOOK_H_
