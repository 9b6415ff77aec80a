#include "lib/base/subprocess.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "lib/base/files.h"
#include "lib/base/status.h"
#include "lib/base/text.h"

namespace agentvault {
namespace {

std::vector<char*> Pointers(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& string : strings) pointers.push_back(string.data());
  pointers.push_back(nullptr);
  return pointers;
}

// Runs between fork and exec, perhaps in the parent's memory, so it may only
// make system calls.
bool PrepareChild(const Command& command) {
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  signal(SIGPIPE, SIG_DFL);
  signal(SIGXFSZ, SIG_DFL);
  setsid();
  const int null = open("/dev/null", O_RDWR | O_CLOEXEC);
  int target = 0;
  for (const int fd : {command.input, command.output, command.error}) {
    if (dup2(fd < 0 ? null : fd, target++) < 0) return false;
  }
  for (const std::string& cgroup : command.cgroups) {
    const int procs = open(cgroup.c_str(), O_WRONLY | O_CLOEXEC);
    if (procs < 0 || write(procs, "0", 1) != 1) return false;
  }
  // Raw calls, since libc's would signal threads that did not survive the fork.
  if (const std::optional<uid_t>& id = command.user;
      id && (syscall(SYS_setgroups, 0, nullptr) != 0 ||
             syscall(SYS_setresgid, *id, *id, *id) != 0 ||
             syscall(SYS_setresuid, *id, *id, *id) != 0)) {
    return false;
  }
  if (const rlimit size = {command.max_file_bytes, command.max_file_bytes};
      command.max_file_bytes > 0) {
    // The write then fails with EFBIG, which the program can report.
    signal(SIGXFSZ, SIG_IGN);
    if (setrlimit(RLIMIT_FSIZE, &size) != 0) return false;
  }
  prctl(PR_SET_PDEATHSIG, command.parent_death_signal);
  return close_range(3, ~0U, CLOSE_RANGE_CLOEXEC) == 0;
}

// Returns the child's id. If it cannot start, the child writes errno to
// `report`.
pid_t Spawn(const Command& command, char* const* argv, char* const* envp,
            int report) {
  // Copying a service's page tables takes as long as most Git commands do. But
  // a change of user would mark the memory that the two share.
  // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork,bugprone-unsafe-functions)
  pid_t pid = -1;
  if (command.user) {
    pid = fork();
  } else {
    pid = vfork();
  }
  if (pid != 0) return pid;
  if (PrepareChild(command)) execvpe(argv[0], argv, envp);
  const int error = errno;
  _exit(write(report, &error, sizeof error) > 0 ? 127 : 126);
  // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork,bugprone-unsafe-functions)
}

absl::StatusOr<std::string> ReadBack(const UniqueFd& file) {
  lseek(file.get(), 0, SEEK_SET);
  return ReadAll(file.get(), "a program's output", size_t{16} << 20);
}

}  // namespace

absl::StatusOr<Subprocess> Subprocess::Start(const Command& command) {
  std::vector<std::string> arguments = command.arguments;
  std::vector<std::string> environment = command.environment;
  if (const char* path = std::getenv("PATH")) {
    environment.push_back(absl::StrCat("PATH=", path));
  }
  const std::vector<char*> argv = Pointers(arguments);
  const std::vector<char*> envp = Pointers(environment);

  std::array<int, 2> ends;
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return SystemError("pipe");
  const UniqueFd failure(ends[0]);
  UniqueFd report(ends[1]);
  const pid_t pid = Spawn(command, argv.data(), envp.data(), report.get());
  if (pid < 0) return SystemError("fork");
  report.Reset();
  Subprocess child(pid,
                   UniqueFd(static_cast<int>(syscall(SYS_pidfd_open, pid, 0))));
  int error = 0;
  if (TEMP_FAILURE_RETRY(read(failure.get(), &error, sizeof error)) > 0) {
    return SystemError("cannot start " + arguments[0], error);
  }
  return child;
}

Subprocess::Subprocess(pid_t pid, UniqueFd pidfd)
    : pid_(pid), pidfd_(std::move(pidfd)) {}

Subprocess::Subprocess(Subprocess&& other) noexcept
    : pid_(std::exchange(other.pid_, 0)),
      pidfd_(std::move(other.pidfd_)),
      exit_code_(other.exit_code_) {}

Subprocess::~Subprocess() {
  if (pid_ == 0 || exit_code_) return;
  Signal(SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
}

void Subprocess::Signal(int signal) const {
  if (pid_ != 0 && !exit_code_) kill(-pid_, signal);
}

std::optional<int> Subprocess::Wait(Millis timeout) {
  if (exit_code_) return exit_code_;
  pollfd ended{.fd = pidfd_.get(), .events = POLLIN, .revents = 0};
  TEMP_FAILURE_RETRY(poll(&ended, 1, static_cast<int>(timeout.count())));
  int status = 0;
  if (waitpid(pid_, &status, WNOHANG) == pid_) {
    exit_code_ =
        WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return exit_code_;
}

absl::StatusOr<std::string> Run(Command command, Millis timeout) {
  const UniqueFd output(memfd_create("output", MFD_CLOEXEC));
  const UniqueFd error(memfd_create("error", MFD_CLOEXEC));
  if (command.output < 0) command.output = output.get();
  command.error = error.get();
  ASSIGN_OR_RETURN(Subprocess child, Subprocess::Start(command));
  const std::optional<int> code = child.Wait(timeout);
  if (!code) {
    return absl::DeadlineExceededError(command.arguments[0] + " timed out");
  }
  if (*code == 0) return ReadBack(output);
  ASSIGN_OR_RETURN(const std::string complaint, ReadBack(error));
  const std::string sentences =
      absl::StrJoin(absl::StrSplit(complaint, absl::ByAnyChar("\r\n"),
                                   absl::SkipWhitespace()),
                    " ");
  return Precondition(command.arguments[0], " failed: ",
                      OneLine(absl::StripAsciiWhitespace(sentences), 1000));
}

}  // namespace agentvault
