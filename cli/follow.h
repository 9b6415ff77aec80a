#ifndef CLI_FOLLOW_H_
#define CLI_FOLLOW_H_

#include <string>

#include "absl/status/statusor.h"
#include "agentvault/v1/gateway.pb.h"
#include "cli/connection.h"

namespace agentvault::cli {

// Waits for a task to end, through dropped connections and restarts. What it is
// waiting for, and with `show_steps` each step and block, goes to standard
// error.
absl::StatusOr<v1::Task> Follow(Connection& connection, const std::string& id,
                                bool show_steps);

// Follows it, and prints how it ended. A task that is not done is a negative
// verdict.
Exit FollowAndShow(const Invocation& invocation, Connection& connection,
                   const std::string& id);

}  // namespace agentvault::cli

#endif  // CLI_FOLLOW_H_
