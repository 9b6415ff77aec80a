// Landlock enforces the warden's file rules. The warden judges a copy
// of a path, which another thread can change before the kernel reads it; these
// rules are the same ones, applied by the kernel to the file that it found.

#ifndef SERVICES_EXECUTOR_WARDEN_LANDLOCK_H_
#define SERVICES_EXECUTOR_WARDEN_LANDLOCK_H_

#include <string>
#include <vector>

#include "lib/base/unique_fd.h"

namespace agentvault::warden {

// Not valid if the kernel has no Landlock, which the self-test then reports.
// `denied_reads` are resolved paths, and `builds` is as in `Setup`.
UniqueFd MakeRuleset(const std::vector<std::string>& denied_reads,
                     const std::string& builds);

// Puts the calling thread under it.
void Restrict(const UniqueFd& ruleset);

}  // namespace agentvault::warden

#endif  // SERVICES_EXECUTOR_WARDEN_LANDLOCK_H_
