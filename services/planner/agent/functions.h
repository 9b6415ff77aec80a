// The functions that a model may call: its chore's tools, `plan` and `finish`.

#ifndef SERVICES_PLANNER_AGENT_FUNCTIONS_H_
#define SERVICES_PLANNER_AGENT_FUNCTIONS_H_

#include "lib/base/json.h"
#include "services/planner/agent/diff_parts.h"
#include "services/planner/agent/history.h"
#include "services/planner/llm/chat_reply.h"

namespace agentvault::planner {

// The request's `tools`. Until there is a plan, that is `plan` alone.
Json OfferedFunctions(const History& history);

// Checks a call against the chore. An error is worded for the model. `part` is
// what it was shown of the diff, or null.
absl::StatusOr<Decision> Decide(const History& history, const DiffPart* part,
                                const FunctionCall& call);

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_AGENT_FUNCTIONS_H_
