// The functions that a model may call: its chore's tools, `plan` and `finish`.

#ifndef SERVICES_PLANNER_AGENT_FUNCTIONS_H_
#define SERVICES_PLANNER_AGENT_FUNCTIONS_H_

#include <vector>

#include "services/planner/agent/history.h"
#include "services/planner/agent/prompt.h"
#include "services/planner/api/conversation.h"

namespace agentvault::planner {

std::vector<Function> OfferedFunctions(const History& history);

// Checks the turn's next call against the chore. If it cannot be used, the
// decision says why, in words for the model. `shown` is what the model saw.
Decision DecideNext(const History& history, const Transcript& shown,
                    const Turn& turn);

// What a last turn adds to the proposal: its `finish`, or else its prose.
v1::Proposal LastAccount(const History& history, const Turn& turn);

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_AGENT_FUNCTIONS_H_
