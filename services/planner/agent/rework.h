// Sends a patch whose checks have failed back to the model.

#ifndef SERVICES_PLANNER_AGENT_REWORK_H_
#define SERVICES_PLANNER_AGENT_REWORK_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "lib/task/task_reader.h"
#include "services/planner/agent/checked_patch.h"

namespace agentvault::planner {

// In a rework's text, the first of these ends the planner's own words. What
// follows came from the repository.
inline constexpr std::string_view kEndOfAdvice = "\n\n";

// The text of a `rework` move, or "" if the pending `finish` should be audited.
// It must be the auditor's turn.
absl::StatusOr<std::string> AskForRework(TaskReader& task,
                                         const CheckedPatch& checked);

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_AGENT_REWORK_H_
