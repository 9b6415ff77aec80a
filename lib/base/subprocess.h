#ifndef LIB_BASE_SUBPROCESS_H_
#define LIB_BASE_SUBPROCESS_H_

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "lib/base/time.h"
#include "lib/base/unique_fd.h"

namespace agentvault {

// A program to start, never through a shell.
struct Command {
  // The first is looked up in PATH.
  std::vector<std::string> arguments = {};
  // "NAME=value". Nothing is inherited but PATH, so no secret leaks by default.
  std::vector<std::string> environment = {};
  // Borrowed descriptors. -1 means /dev/null.
  int input = -1;
  int output = -1;
  int error = -1;
  // `cgroup.procs` files to join before it starts.
  std::vector<std::string> cgroups = {};
  // Root only: the user and group id to become.
  std::optional<uid_t> user = std::nullopt;
  // Sent to it when the thread that started it ends. 0 means none.
  int parent_death_signal = 0;
  // No file that it or its children write may grow past this. 0 means any size.
  uint64_t max_file_bytes = 0;
};

// A running child, in a session of its own. Destroying it kills and reaps it.
class Subprocess {
 public:
  // NotFound if the program is not installed.
  static absl::StatusOr<Subprocess> Start(const Command& command);

  Subprocess(Subprocess&& other) noexcept;
  Subprocess& operator=(Subprocess&&) = delete;
  ~Subprocess();

  pid_t pid() const { return pid_; }

  // Lets it outlive this object.
  void Detach() { pid_ = 0; }

  // Reaches its process group too.
  void Signal(int signal) const;

  // Its exit code, or 128 plus its signal; nothing if it is still running.
  std::optional<int> Wait(Millis timeout);

 private:
  Subprocess(pid_t pid, UniqueFd pidfd);

  pid_t pid_;
  UniqueFd pidfd_;
  std::optional<int> exit_code_;
};

// Runs it to its end and returns its output, unless `command.output` takes it.
// If it fails, the error holds what it wrote to standard error.
absl::StatusOr<std::string> Run(Command command,
                                Millis timeout = std::chrono::minutes(10));

}  // namespace agentvault

#endif  // LIB_BASE_SUBPROCESS_H_
