// The moves of a task whose work a coding agent does. Each follows from a rule.

#ifndef SERVICES_PLANNER_AGENT_CODING_AGENT_H_
#define SERVICES_PLANNER_AGENT_CODING_AGENT_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "lib/config/settings.h"
#include "lib/task/stop_rules.h"
#include "lib/task/task_reader.h"
#include "services/planner/agent/history.h"

namespace agentvault::planner {

// FailedPrecondition, with the remedy, unless an agent that speaks `api` can
// use the configured model.
absl::Status CheckModelFor(const std::string& agent, v1::ModelApi api,
                           const LlmSettings& settings);

// Runs the agent, or finishes with what it has done. `stop` is the gateway's,
// if it has one.
absl::StatusOr<Decision> DirectAgent(TaskReader& task, const History& history,
                                     const LlmSettings& settings,
                                     std::optional<Stop> stop);

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_AGENT_CODING_AGENT_H_
