#ifndef SERVICES_PLANNER_AGENT_STANDARD_STEPS_H_
#define SERVICES_PLANNER_AGENT_STANDARD_STEPS_H_

#include "services/planner/agent/history.h"

namespace agentvault::planner {

// The next decision with no model: plan the chore's standard steps, run each in
// turn, and finish with what their tools reported.
Decision FollowStandardSteps(const History& history);

// True until the chore's fetch steps have all run. No model is asked before
// then.
bool IsStillFetching(const History& history);

bool RunsOwnAgent(const v1::Chore& chore);

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_AGENT_STANDARD_STEPS_H_
