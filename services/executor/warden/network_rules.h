#ifndef SERVICES_EXECUTOR_WARDEN_NETWORK_RULES_H_
#define SERVICES_EXECUTOR_WARDEN_NETWORK_RULES_H_

#include "services/executor/warden/file_rules.h"
#include "services/executor/warden/resolver.h"
#include "services/executor/warden/verdict.h"

namespace agentvault::warden {

// Judges the calls that open a socket or name an address. The sandbox's own
// loopback is allowed. The real isolation is a network namespace with no other
// route.
Verdict JudgeNetwork(const Trap& trap, const FileRules& files,
                     const Resolver& resolver);

}  // namespace agentvault::warden

#endif  // SERVICES_EXECUTOR_WARDEN_NETWORK_RULES_H_
