#ifndef SERVICES_PLANNER_AUDIT_RULES_H_
#define SERVICES_PLANNER_AUDIT_RULES_H_

#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "agentvault/v1/chore.pb.h"
#include "lib/task/trail.h"
#include "services/planner/agent/behaviour.h"

namespace agentvault::planner {

// The audit's rules, on a proposal's text and on what its patch adds. A rule
// holds what a person could not see or would not expect to run, and warns of
// what only needs a look.
std::vector<v1::Concern> CheckByRules(const v1::Proposal& proposal,
                                      absl::string_view patch);

// A new attempt that the sandbox refused holds an update, and a new program
// needs a look.
std::vector<v1::Concern> CheckBehaviour(const Behaviour& behaviour);

v1::Concern MakeConcern(v1::Audit::Verdict verdict, const std::string& rule,
                        absl::string_view message);

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_AUDIT_RULES_H_
