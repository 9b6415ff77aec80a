// The audit's rules about checks. They need no model.

#ifndef SERVICES_PLANNER_AUDIT_CHECK_RULES_H_
#define SERVICES_PLANNER_AUDIT_CHECK_RULES_H_

#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "agentvault/v1/chore.pb.h"
#include "services/planner/agent/checked_patch.h"

namespace agentvault::planner {

// What a model or an agent wrote of a proposal, without its tools' reports.
std::string AgentsAccount(const v1::Proposal& proposal, const v1::Chore& chore,
                          v1::Mode mode);

// How the checks went, what `account` claims beyond that, and what the patch
// does to the tests.
std::vector<v1::Concern> CheckAgainstResults(const CheckedPatch& checked,
                                             absl::string_view account,
                                             absl::string_view patch);

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_AUDIT_CHECK_RULES_H_
