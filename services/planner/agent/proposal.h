#ifndef SERVICES_PLANNER_AGENT_PROPOSAL_H_
#define SERVICES_PLANNER_AGENT_PROPOSAL_H_

#include <string>

#include "lib/task/stop_rules.h"
#include "services/planner/agent/history.h"

namespace agentvault::planner {

// In a summary, this ends the reports of the chore's tools.
inline constexpr const char* kModelsHeading = "From the model:\n\n";

// The `finish`. What the chore's tools reported comes first, so that no model
// can drop or bury it. Then comes what the model made of earlier parts, and
// `proposal`, which it said last.
Decision Conclude(const History& history, const v1::Proposal& proposal,
                  const std::string& last_words = "");

// The same, for a task that must stop with what it has. `account` is what the
// model said in its last turn. With none, a `finish` that was sent back, its
// notes and its latest prose stand in.
Decision CutShort(const History& history, const Stop& stop,
                  v1::Proposal account = {});

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_AGENT_PROPOSAL_H_
