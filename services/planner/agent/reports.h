// Puts together what a task's tools reported, as their signed results have it.

#ifndef SERVICES_PLANNER_AGENT_REPORTS_H_
#define SERVICES_PLANNER_AGENT_REPORTS_H_

#include "absl/strings/string_view.h"
#include "services/planner/agent/history.h"

namespace agentvault::planner {

// A fixed step's report is final: no later call replaces it. A report that
// cannot be read makes a gap, and so does a standard step that gave none.
v1::Proposal GatherReports(const History& history);

// True if a fixed step has made this very call, and reported.
bool RepeatsFixedReport(const History& history, const Decision& call);

// True if a fixed step has reported something for a model to repair.
bool NeedsRepair(const History& history);

// Adds to `proposal`, and takes nothing from it but its title.
void Merge(const v1::Proposal& more, v1::Proposal& proposal);

void AddParagraph(absl::string_view more, v1::Proposal& proposal);

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_AGENT_REPORTS_H_
