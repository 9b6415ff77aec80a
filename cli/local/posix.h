#ifndef CLI_LOCAL_POSIX_H_
#define CLI_LOCAL_POSIX_H_

#include <fcntl.h>
#include <sys/file.h>

#include <csignal>
#include <initializer_list>

#include "lib/base/files.h"
#include "lib/base/unique_fd.h"

namespace agentvault::cli {

// Blocks them, so that sigwait can take them. Call it before any thread starts,
// since threads inherit the mask.
inline sigset_t BlockSignals(std::initializer_list<int> numbers) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : numbers) sigaddset(&signals, number);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

// Waits for an exclusive lock, which lasts until the result is closed.
inline UniqueFd LockDirectory(const Path& path) {
  UniqueFd directory(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  flock(directory.get(), LOCK_EX);
  return directory;
}

}  // namespace agentvault::cli

#endif  // CLI_LOCAL_POSIX_H_
