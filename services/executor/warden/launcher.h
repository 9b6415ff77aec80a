#ifndef SERVICES_EXECUTOR_WARDEN_LAUNCHER_H_
#define SERVICES_EXECUTOR_WARDEN_LAUNCHER_H_

#include <sys/types.h>

#include "lib/base/unique_fd.h"
#include "services/executor/warden/confinement.h"
#include "services/executor/warden/warden.pb.h"

namespace agentvault::warden {

struct Launch {
  pid_t pid;
  // For the filter's notifications. The step never holds it.
  UniqueFd listener;
};

// Starts the step under the filter and the Landlock ruleset, writing to
// `output` and `error`.
Launch StartStep(Confinement& confinement, const Run& run, int output,
                 int error);

}  // namespace agentvault::warden

#endif  // SERVICES_EXECUTOR_WARDEN_LAUNCHER_H_
