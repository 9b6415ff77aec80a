// The policy's `egress` rules and `secrets`, as pure functions.

#ifndef SERVICES_EXECUTOR_POLICY_EGRESS_RULES_H_
#define SERVICES_EXECUTOR_POLICY_EGRESS_RULES_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "lib/net/addresses.h"
#include "services/executor/policy/policy.pb.h"
#include "services/executor/policy/request.h"

namespace agentvault::executor {

// An error starts with the path of the setting at fault.
absl::Status CheckEgressSettings(const PolicyFile& policy);

// The first rule of those profiles that allows the request, or null.
const PolicyFile::EgressRule* FindRule(const PolicyFile& policy,
                                       const std::vector<std::string>& profiles,
                                       const ProxyRequest& request);

bool Allows(const PolicyFile::EgressRule& rule, const ProxyRequest& request);
// Whether a request that the rule allows may be sent to this address.
bool AllowsAddress(const PolicyFile::EgressRule& rule,
                   const IpAddress& address);

bool IsBoundTo(const PolicyFile::Secret& secret, const ProxyRequest& request);

// An `egress` rule that allows this request and no other, as one line of TOML.
// `address` is one that the rule must list, if any.
std::string NarrowestRule(const ProxyRequest& request,
                          const std::string& profile,
                          const std::string& address = "");
// The same, where only the host and the port are known.
std::string NarrowestRule(const Origin& origin);

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_POLICY_EGRESS_RULES_H_
