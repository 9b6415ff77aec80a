#include "cli/repo/interrupts.h"

#include <unistd.h>

#include <utility>

#include "cli/invocation.h"
#include "cli/local/posix.h"

namespace agentvault::cli {

Interrupts::Interrupts()
    : signals_(BlockSignals({SIGINT, SIGTERM, SIGUSR1})),
      waiter_([this](const std::stop_token& stop) { Wait(stop); }) {}

// SIGUSR1 only ends the wait.
void Interrupts::Wait(const std::stop_token& stop) {
  const std::stop_callback wake(
      stop, [self = pthread_self()] { pthread_kill(self, SIGUSR1); });
  while (!stop.stop_requested()) {
    const int number = sigwaitinfo(&signals_, nullptr);
    if (number != SIGINT && number != SIGTERM) continue;
    const std::scoped_lock lock(mutex_);
    if (!cancel_ || std::exchange(came_, true)) _exit(128 + number);
    Say("\nCancelling. Press Ctrl-C again to exit without waiting.");
    cancel_();
  }
}

void Interrupts::Defer(std::function<void()> cancel) {
  const std::scoped_lock lock(mutex_);
  cancel_ = std::move(cancel);
  if (came_ && cancel_) cancel_();
}

bool Interrupts::came() const {
  const std::scoped_lock lock(mutex_);
  return came_;
}

}  // namespace agentvault::cli
