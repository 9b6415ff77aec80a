#ifndef SERVICES_PLANNER_AGENT_FINDING_PATHS_H_
#define SERVICES_PLANNER_AGENT_FINDING_PATHS_H_

#include "agentvault/v1/chore.pb.h"
#include "lib/git/diff.h"

namespace agentvault::planner {

// Gives a model's finding the path that its file has in the repository, however
// the model spelled it. `diff` is the change under review, or null.
void SettlePath(const Diff* diff, v1::Finding& finding);

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_AGENT_FINDING_PATHS_H_
