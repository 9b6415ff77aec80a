#ifndef SERVICES_PLANNER_AGENT_LIMITS_H_
#define SERVICES_PLANNER_AGENT_LIMITS_H_

#include <string>

#include "lib/provenance/trail.h"
#include "services/planner/agent/history.h"

namespace agentvault::planner {

// Why the agent must stop, or "" if it need not.

// Its tokens, money or time are spent.
std::string WhyNoMoreCalls(const Trail& trail);
// Its steps are spent, or `call` would go round a loop once more.
std::string WhyNotThisStep(const Trail& trail, const History& history,
                           const Decision& call);

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_AGENT_LIMITS_H_
