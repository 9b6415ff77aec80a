#ifndef SERVICES_EXECUTOR_WARDEN_PROGRAM_WATCH_H_
#define SERVICES_EXECUTOR_WARDEN_PROGRAM_WATCH_H_

#include <sys/types.h>

#include "services/executor/warden/tally.h"
#include "services/executor/warden/verdict.h"
#include "services/executor/warden/warden.pb.h"

namespace agentvault::warden {

// Reports each program that starts in the sandbox.
//
// What a caller passes to execve can change after it is read. So the warden
// traces the caller for that one call, reads what the kernel has loaded before
// its first instruction runs, and lets go.
class ProgramWatch {
 public:
  ProgramWatch(pid_t command, Tally& tally)
      : command_(command), tally_(tally) {}

  // For a trapped execve, before it goes on.
  Verdict BeforeExec(const Trap& trap) const;
  // For all that waitpid reports.
  void AfterWait(pid_t pid, int status) const;

 private:
  // With all but its path and arguments.
  Program Describe(pid_t thread) const;

  const pid_t command_;
  Tally& tally_;
};

}  // namespace agentvault::warden

#endif  // SERVICES_EXECUTOR_WARDEN_PROGRAM_WATCH_H_
