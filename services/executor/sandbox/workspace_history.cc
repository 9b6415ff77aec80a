#include "services/executor/sandbox/workspace_history.h"

#include <algorithm>
#include <span>
#include <utility>

namespace agentvault::executor {

void WorkspaceHistory::Add(std::string start) {
  const std::scoped_lock lock(mutex_);
  starts_.insert(std::move(start));
}

bool WorkspaceHistory::IsCurrent(const Trail& trail) const {
  const std::scoped_lock lock(mutex_);
  return trail.first_live_step() == first_live_step_ &&
         std::ranges::all_of(std::span(trail.steps()).subspan(first_live_step_),
                             [this](const StepRecords& step) {
                               return step.start == nullptr ||
                                      step.outcome() == v1::OUTCOME_REFUSED ||
                                      starts_.contains(step.start->id);
                             });
}

}  // namespace agentvault::executor
