#ifndef SERVICES_PLANNER_AGENT_PROPOSAL_H_
#define SERVICES_PLANNER_AGENT_PROPOSAL_H_

#include <string>

#include "services/planner/agent/history.h"

namespace agentvault::planner {

// The `finish` for what the model said last, if anything. It gains what the
// model made of earlier parts, and what the chore's tools reported, so that no
// model can drop that. A report that cannot be read gives a `give_up`.
Decision Conclude(const History& history, const v1::Proposal& proposal,
                  const std::string& last_words = "");

// The same, for a task that must stop with what it has.
Decision CutShort(const History& history, const std::string& why);

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_AGENT_PROPOSAL_H_
