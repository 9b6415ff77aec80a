#ifndef CLI_FAIL_ON_H_
#define CLI_FAIL_ON_H_

#include <string>

#include "absl/status/statusor.h"
#include "agentvault/v1/gateway.pb.h"

namespace agentvault::cli {

// Decides the exit code of a command that waits for a task.
struct FailOn {
  // `severity` is the value of --fail-on, or "". `has_context` says that
  // --context was given, even if its file was empty.
  static absl::StatusOr<FailOn> For(const std::string& severity,
                                    const v1::SubmitRequest& request,
                                    bool has_context);

  // Why the task's proposal does not pass, or "". One that was cut short, or
  // whose patch breaks a check, fails even without --fail-on.
  std::string Reason(const v1::Task& task) const;
  // True if the task is done or awaits approval, is not held, and has no
  // Reason.
  bool Passes(const v1::Task& task) const;

  // Unspecified without --fail-on.
  v1::Finding::Severity severity = v1::Finding::SEVERITY_UNSPECIFIED;
  // False if the user chose the chore, and gave it nothing to examine.
  bool must_examine = true;
  // The task came with a change, and the chore was chosen from its text.
  bool must_review = false;
};

}  // namespace agentvault::cli

#endif  // CLI_FAIL_ON_H_
