#ifndef CLI_LOCAL_SUPERVISOR_H_
#define CLI_LOCAL_SUPERVISOR_H_

#include "absl/status/status.h"
#include "lib/config/settings.h"

namespace agentvault::cli {

// Runs the four services until SIGTERM, and restarts any that exits, at the
// same address. Fails if one does not start the first time.
absl::Status Supervise(const Settings& settings,
                       const Environment& environment);

}  // namespace agentvault::cli

#endif  // CLI_LOCAL_SUPERVISOR_H_
