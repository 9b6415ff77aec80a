// What the package sources that an admin confirmed for a repository allow.

#ifndef SERVICES_EXECUTOR_POLICY_SOURCE_RULES_H_
#define SERVICES_EXECUTOR_POLICY_SOURCE_RULES_H_

#include <string>
#include <vector>

#include "agentvault/v1/checks.pb.h"
#include "services/executor/policy/policy.pb.h"
#include "services/executor/policy/request.h"

namespace agentvault::executor {

// The policy's egress rules and secrets of this profile apply to every fetch
// for an added repository.
inline constexpr const char* kFetchProfile = "environment";

// Rules for GET and HEAD below each of the sources' URLs. None if the policy
// does not let sources grant egress.
std::vector<PolicyFile::EgressRule> RulesForSources(
    const PolicyFile& policy, const std::vector<v1::PackageSource>& sources);

// The command that would let a fetch make this request, or "" if none would.
// `address` is one that the request's host has, and that was not confirmed.
std::string SourceRemedy(const std::string& repo, const ProxyRequest& request,
                         const std::string& address = "");

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_POLICY_SOURCE_RULES_H_
