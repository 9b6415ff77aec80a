#ifndef SERVICES_GATEWAY_GATE_OWN_ISSUES_H_
#define SERVICES_GATEWAY_GATE_OWN_ISSUES_H_

#include <string>

#include "absl/strings/string_view.h"

namespace agentvault::gateway {

// True if each of `references`, such as "#1, #2", is an issue of `repo` that
// the task is for: one that its words ask to fix, or that is all they say.
bool AreOwnIssues(const std::string& task, const std::string& repo,
                  absl::string_view references);

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_GATE_OWN_ISSUES_H_
