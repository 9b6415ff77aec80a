#ifndef SERVICES_GATEWAY_TASKS_RUNNER_H_
#define SERVICES_GATEWAY_TASKS_RUNNER_H_

#include <functional>
#include <stop_token>
#include <string>

#include "services/gateway/gateway.h"

namespace agentvault::gateway {

struct RunSignals {
  // The task has a cancellation in the ledger.
  std::stop_token cancel;
  // Leave the task as it is, for this gateway or another to resume.
  std::stop_token stop;
  // Says what the task is waiting for, or "" once it no longer is.
  std::function<void(const std::string&)> on_waiting;
  // Another task needs a runner.
  std::function<void(const std::string&)> enqueue;
};

// Carries out each NextAction of the task, and waits out what is transient.
// Returns once the task is sealed, awaits approval or is leased by another
// gateway, or when it is told to stop.
void RunTask(const Gateway& gateway, const std::string& task_id,
             const RunSignals& signals);

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_TASKS_RUNNER_H_
