#include "services/executor/warden/launcher.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <string>
#include <vector>

#include "services/executor/warden/landlock.h"
#include "services/executor/warden/layout.h"
#include "services/executor/warden/system.h"

namespace agentvault::warden {
namespace {

void SetLimit(int resource, rlim_t value) {
  const rlimit limit = {value, value};
  Require(setrlimit(resource, &limit) == 0, "setrlimit");
}

void Confine(const Setup& setup, const UniqueFd& ruleset) {
  // The warden must be able to read this process, and to outlive it.
  prctl(PR_SET_DUMPABLE, 1);
  const UniqueFd score(open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC));
  WriteFully(score.get(), "1000");

  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  signal(SIGPIPE, SIG_DFL);
  SetLimit(RLIMIT_CORE, 0);
  if (setup.process_rlimit() > 0) {
    SetLimit(RLIMIT_NPROC, setup.process_rlimit());
  }
  Require(setsid() > 0 && chdir(kRepo) == 0 &&
              prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0,
          "prepare the step");
  Restrict(ruleset);
}

[[noreturn]] void Execute(const Setup& setup, const Run& run,
                          const std::array<int, 3>& streams) {
  for (int target = 0; target < 3; ++target) {
    Require(dup2(streams[target], target) == target, "dup2");
  }
  Require(close_range(3, ~0U, 0) == 0, "close_range");
  std::vector<std::string> arguments(run.arguments().begin(),
                                     run.arguments().end());
  std::vector<char*> argv;
  argv.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);
  std::vector<std::string> environment(setup.environment().begin(),
                                       setup.environment().end());
  environment.insert(environment.end(), run.environment().begin(),
                     run.environment().end());
  for (std::string& entry : environment) putenv(entry.data());
  // A step's PATH starts with folders that a project or the agent has filled.
  execvp(arguments[0] == kToolRunner ? kToolRunnerPath : argv[0], argv.data());
  const int code = errno == ENOENT ? 127 : 126;
  dprintf(STDERR_FILENO, "%s: %m\n", argv[0]);
  _exit(code);
}

}  // namespace

Launch StartStep(Confinement& confinement, const Run& run, int output,
                 int error) {
  Require(!run.arguments().empty(), "no command");
  const UniqueFd input(memfd_create("input", MFD_CLOEXEC));
  WriteFully(input.get(), run.input());
  lseek(input.get(), 0, SEEK_SET);
  std::array<int, 2> ends;
  Require(pipe2(ends.data(), O_CLOEXEC) == 0, "pipe");
  const UniqueFd from_child(ends[0]);
  const UniqueFd to_parent(ends[1]);

  // The child shares the table of descriptors, so the listener that it makes is
  // the warden's at once. Sending it would take a call that the filter traps.
  const auto pid = static_cast<pid_t>(syscall(
      SYS_clone, CLONE_FILES | SIGCHLD, nullptr, nullptr, nullptr, nullptr));
  Require(pid >= 0, "clone");
  int listener = -1;
  if (pid == 0) {
    Confine(confinement.setup, confinement.ruleset);
    listener = confinement.filter.Install();
    Require(listener >= 0, "install the seccomp filter");
    Require(unshare(CLONE_FILES) == 0, "leave the warden's descriptors");
    Require(write(to_parent.get(), &listener, sizeof listener) > 0, "write");
    Execute(confinement.setup, run, {input.get(), output, error});
  }
  const UniqueFd child(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  std::array<pollfd, 2> either = {
      {{from_child.get(), POLLIN, 0}, {child.get(), POLLIN, 0}}};
  poll(either.data(), either.size(), -1);
  Require(either[0].revents != 0 &&
              read(from_child.get(), &listener, sizeof listener) > 0,
          "start the step");
  return {pid, UniqueFd(listener)};
}

}  // namespace agentvault::warden
