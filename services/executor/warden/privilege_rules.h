#ifndef SERVICES_EXECUTOR_WARDEN_PRIVILEGE_RULES_H_
#define SERVICES_EXECUTOR_WARDEN_PRIVILEGE_RULES_H_

#include "services/executor/warden/verdict.h"

namespace agentvault::warden {

// Judges the calls that ask for more power, or that are aimed at the warden.
Verdict JudgePrivilege(const Trap& trap);

}  // namespace agentvault::warden

#endif  // SERVICES_EXECUTOR_WARDEN_PRIVILEGE_RULES_H_
