#ifndef CLI_FOLLOW_H_
#define CLI_FOLLOW_H_

#include <string>

#include "absl/status/statusor.h"
#include "agentvault/v1/gateway.pb.h"
#include "cli/connection.h"

namespace agentvault::cli {

// Waits for a task to end or await approval, through dropped connections and
// restarts. What it is waiting for, and with `show_steps` each step and block,
// goes to standard error.
absl::StatusOr<v1::Task> Follow(Connection& connection, const std::string& id,
                                bool show_steps);

struct FailOn {
  // Unspecified if no finding fails the command.
  v1::Finding::Severity severity = v1::Finding::SEVERITY_UNSPECIFIED;
  // False if the user chose the chore, and gave it nothing to examine.
  bool must_examine = true;
  // The task came with a change, and its words were left to choose the chore.
  bool must_review = false;
};

// Follows it, and prints how it ended. It is a negative verdict unless it is
// done or awaits approval. With a severity to fail on, the result must also be
// complete, and have no finding as grave as that.
Exit FollowAndShow(const Invocation& invocation, Connection& connection,
                   const std::string& id, const FailOn& fail_on = {});

}  // namespace agentvault::cli

#endif  // CLI_FOLLOW_H_
