#ifndef SERVICES_PLANNER_AGENT_LIMITS_H_
#define SERVICES_PLANNER_AGENT_LIMITS_H_

#include <optional>
#include <string>

#include "lib/task/trail.h"
#include "services/planner/agent/history.h"

namespace agentvault::planner {

// Why the agent must stop with what it has.
struct Stop {
  v1::Gap::Reason reason;
  std::string why;
};

// Its tokens, money or time are spent, or the gateway says to `wrap_up`.
std::optional<Stop> WhyNoMoreCalls(const Trail& trail,
                                   const std::string& wrap_up = "");
// Its steps are spent, or `decision` would go round a loop once more. Where a
// fixed step has reported, a model that fails stops the task too, so that
// failing is no way to drop that report.
std::optional<Stop> WhyNotThis(const Trail& trail, const History& history,
                               const Decision& decision, bool by_model);

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_AGENT_LIMITS_H_
