#ifndef CLI_FOLLOW_H_
#define CLI_FOLLOW_H_

#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "agentvault/v1/gateway.pb.h"
#include "cli/connection.h"
#include "cli/fail_on.h"

namespace agentvault::cli {

// Waits for a task to end or await approval, through dropped connections and
// restarts. What it is waiting for, and with `show_steps` each step and block,
// goes to standard error.
absl::StatusOr<v1::Task> Follow(
    Connection& connection, const std::string& id, bool show_steps,
    const std::function<void(const v1::Task&)>& on_change = nullptr);

// Follows the task, prints its result, and exits 1 unless it passes `fail_on`.
Exit FollowAndShow(const Invocation& invocation, Connection& connection,
                   const std::string& id, const FailOn& fail_on = {});

}  // namespace agentvault::cli

#endif  // CLI_FOLLOW_H_
