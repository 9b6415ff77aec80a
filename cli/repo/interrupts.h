#ifndef CLI_REPO_INTERRUPTS_H_
#define CLI_REPO_INTERRUPTS_H_

#include <csignal>
#include <functional>
#include <mutex>
#include <thread>

namespace agentvault::cli {

// Takes Ctrl-C for a command that has something to undo. A second Ctrl-C ends
// the program at once, and so does a first before Defer. Make it before any
// other thread starts.
class Interrupts {
 public:
  Interrupts();

  // From now on the first Ctrl-C only calls `cancel`, on another thread. If it
  // has come already, this calls it. Null undoes that.
  void Defer(std::function<void()> cancel);

  bool came() const;

 private:
  void Wait(const std::stop_token& stop);

  const sigset_t signals_;
  mutable std::mutex mutex_;  // Guards what follows.
  std::function<void()> cancel_;
  bool came_ = false;
  std::jthread waiter_;
};

}  // namespace agentvault::cli

#endif  // CLI_REPO_INTERRUPTS_H_
