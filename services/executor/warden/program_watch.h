#ifndef SERVICES_EXECUTOR_WARDEN_PROGRAM_WATCH_H_
#define SERVICES_EXECUTOR_WARDEN_PROGRAM_WATCH_H_

#include <sys/types.h>

#include <optional>
#include <set>

#include "services/executor/warden/verdict.h"
#include "services/executor/warden/warden.pb.h"

namespace agentvault::warden {

// Reports each program that starts in a coding agent's sandbox.
//
// What a caller passes to execve can change after it is read. So the warden
// traces the caller for that one call, reads what the kernel has loaded before
// its first instruction runs, and lets go.
class ProgramWatch {
 public:
  explicit ProgramWatch(pid_t agent) : agent_(agent) {}

  // For a trapped execve, before it goes on.
  void BeforeExec(const Trap& trap);
  // For all that waitpid reports.
  void AfterWait(pid_t pid, int status);

 private:
  // With all but its path and arguments.
  Program Describe(pid_t thread) const;

  const pid_t agent_;
  // A thread whose call has failed stays here until its next stop, or its end.
  std::set<pid_t> traced_;
};

}  // namespace agentvault::warden

#endif  // SERVICES_EXECUTOR_WARDEN_PROGRAM_WATCH_H_
