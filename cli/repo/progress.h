#ifndef CLI_REPO_PROGRESS_H_
#define CLI_REPO_PROGRESS_H_

#include <mutex>
#include <string>
#include <thread>

#include "agentvault/v1/gateway.pb.h"
#include "lib/base/time.h"

namespace agentvault::cli {

// Such as "4.2 s" or "3 min 05 s".
std::string DescribeElapsed(Millis elapsed);

// Shows a task's steps on standard error, each with the time that it took. A
// terminal has a running clock for the current one, and anything else gets a
// plain line when it starts.
class SetupProgress {
 public:
  SetupProgress();
  ~SetupProgress();

  void Update(const v1::Task& task);

 private:
  void Tick();
  void ClearLine() const;

  const bool is_terminal_;
  std::mutex mutex_;  // Guards what follows.
  int ended_ = 0;
  // Empty between steps.
  std::string running_;
  Clock::time_point since_;
  std::jthread clock_;
};

}  // namespace agentvault::cli

#endif  // CLI_REPO_PROGRESS_H_
