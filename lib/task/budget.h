#ifndef LIB_TASK_BUDGET_H_
#define LIB_TASK_BUDGET_H_

#include <string>

#include "lib/task/trail.h"

namespace agentvault {

// What this one commit spent. A step that was interrupted, and the one that
// makes the patch, are not the agent's doing and cost nothing. A coding agent
// keeps the work of an interrupted run, and so is charged for its time.
v1::Budget CostOf(const v1::Commit& commit, const Trail& trail);
void AddTo(v1::Budget& total, const v1::Budget& more);

// It used tokens that had no price.
bool IsCostUnknown(const v1::Budget& spent);

// Such as "$1.25", or "$0.0031" for less than a cent.
std::string FormatCost(uint64_t micros);

}  // namespace agentvault

#endif  // LIB_TASK_BUDGET_H_
