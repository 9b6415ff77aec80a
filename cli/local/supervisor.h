#ifndef CLI_LOCAL_SUPERVISOR_H_
#define CLI_LOCAL_SUPERVISOR_H_

#include "cli/console.h"

namespace agentvault::cli {

// Runs the four services until SIGTERM, and starts one that dies again, at the
// same address. If one will not start the first time, that is the error.
Exit Supervise(const Invocation& invocation);

}  // namespace agentvault::cli

#endif  // CLI_LOCAL_SUPERVISOR_H_
