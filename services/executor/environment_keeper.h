#ifndef SERVICES_EXECUTOR_ENVIRONMENT_KEEPER_H_
#define SERVICES_EXECUTOR_ENVIRONMENT_KEEPER_H_

#include <atomic>
#include <thread>

#include "services/executor/context.h"

namespace agentvault::executor {

// Removes the environments that are no longer wanted. Removing one can take a
// minute, so this has a thread of its own.
class EnvironmentKeeper {
 public:
  // `shared` must outlive it.
  explicit EnvironmentKeeper(ExecutorContext& shared)
      : shared_(shared),
        thread_([this](const std::stop_token& stop) { Run(stop); }) {}

  // A repository may have been removed. Otherwise it looks twice a minute.
  void LookSoon() { looks_soon_ = true; }

 private:
  void Run(const std::stop_token& stop);
  void ForgetUnwanted();

  ExecutorContext& shared_;
  std::atomic<bool> looks_soon_ = true;
  std::jthread thread_;
};

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_ENVIRONMENT_KEEPER_H_
