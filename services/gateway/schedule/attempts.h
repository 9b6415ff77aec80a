#ifndef SERVICES_GATEWAY_SCHEDULE_ATTEMPTS_H_
#define SERVICES_GATEWAY_SCHEDULE_ATTEMPTS_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "services/gateway/gateway.h"

namespace agentvault::gateway {

// A pull request's head commit is reviewed at most three times. Returns the
// number of the next attempt, or nullopt if a task has reviewed the commit or
// is doing so. A task does not count as a review if it or its model failed, or
// if it stopped early before `tonight` began.
absl::StatusOr<std::optional<int>> NextAttempt(const Gateway& gateway,
                                               const std::string& subject,
                                               const std::string& commit,
                                               absl::Time tonight);

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_SCHEDULE_ATTEMPTS_H_
