// What /proc says about the step's processes.

#ifndef SERVICES_EXECUTOR_WARDEN_PROCESSES_H_
#define SERVICES_EXECUTOR_WARDEN_PROCESSES_H_

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

namespace agentvault::warden {

struct Process {
  pid_t pid;
  // Running, or waiting for a disk or the warden.
  bool busy;
};

// All but the warden and those that have exited, oldest first.
std::vector<Process> LiveProcesses();

// Both take any thread, and give 0 if it is gone.
pid_t ProcessOf(pid_t thread);
pid_t ParentOf(pid_t thread);

// Its first few hundred bytes, with spaces between the arguments.
std::string CommandLine(pid_t pid);

// "PATH+OFFSET" if a file is mapped there, or else a few words.
std::string ModuleAt(pid_t pid, uint64_t address);

// Its program counter, that address's module, and the call that it is blocked
// in. A running process is stopped to find out.
std::string DescribeWhereabouts(pid_t pid);

}  // namespace agentvault::warden

#endif  // SERVICES_EXECUTOR_WARDEN_PROCESSES_H_
