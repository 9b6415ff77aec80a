#ifndef SERVICES_PLANNER_AGENT_PROPOSAL_H_
#define SERVICES_PLANNER_AGENT_PROPOSAL_H_

#include <string>

#include "lib/task/stop_rules.h"
#include "services/planner/agent/history.h"

namespace agentvault::planner {

// The `finish`. What the chore's tools reported comes first, so that no model
// can drop or bury it. Then comes what the model made of earlier parts, and
// `proposal`, which it said last. A report that cannot be read gives a
// `give_up`.
Decision Conclude(const History& history, const v1::Proposal& proposal,
                  const std::string& last_words = "");

// The same, for a task that must stop with what it has.
Decision CutShort(const History& history, const Stop& stop);

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_AGENT_PROPOSAL_H_
