#ifndef SERVICES_EXECUTOR_WARDEN_ROUTINE_H_
#define SERVICES_EXECUTOR_WARDEN_ROUTINE_H_

#include <fnmatch.h>

#include <string>

#include "services/executor/warden/warden.pb.h"

namespace agentvault::warden {

// The entry of the policy that calls "ACTION PATH" routine, or "". Attempts are
// counted under it, so a step cannot make the count's table grow.
inline std::string RoutineEntry(const Setup& setup,
                                const std::string& attempt) {
  for (const std::string& exact : setup.routine_probes()) {
    if (exact == attempt) return exact;
  }
  for (const std::string& pattern : setup.routine_patterns()) {
    if (fnmatch(pattern.c_str(), attempt.c_str(), 0) == 0) return pattern;
  }
  return "";
}

}  // namespace agentvault::warden

#endif  // SERVICES_EXECUTOR_WARDEN_ROUTINE_H_
