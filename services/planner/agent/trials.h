// Backs a model's findings with the trials that the executor ran and signed.

#ifndef SERVICES_PLANNER_AGENT_TRIALS_H_
#define SERVICES_PLANNER_AGENT_TRIALS_H_

#include <cstdint>

#include "absl/status/status.h"
#include "agentvault/v1/chore.pb.h"
#include "lib/base/json.h"
#include "services/planner/agent/history.h"

namespace agentvault::planner {

// Whether the task has a base and a head, and a tool that runs trials.
bool CanRunTrials(const History& history);

// For a call of a tool that runs trials.
absl::Status CheckTrial(const v1::Tool& tool, const Json& arguments);

// The steps that a model cites for a finding. 0 is none.
struct CitedTrials {
  uint64_t reproduction = 0;
  uint64_t suggestion = 0;
};

// Gives the finding what those steps bear out, and no more. A citation that
// they do not bear out costs the finding nothing but a note.
void AttachTrials(const History& history, CitedTrials cited,
                  v1::Finding& finding);

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_AGENT_TRIALS_H_
