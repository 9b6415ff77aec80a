#ifndef SERVICES_EXECUTOR_STEP_RUNNER_H_
#define SERVICES_EXECUTOR_STEP_RUNNER_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "lib/metrics/metrics.h"
#include "lib/task/task_reader.h"
#include "services/executor/context.h"

namespace agentvault::executor {

inline constexpr Metric kStepSeconds = {"step_seconds",
                                        "Time that a step ran for."};

// The other end of a RunStep call.
class StepPeer {
 public:
  enum class State : uint8_t { kWaiting, kCancelled, kDisconnected };

  virtual ~StepPeer() = default;

  // The next piece of the task's repository. "" is its end, after which it
  // starts again.
  virtual absl::StatusOr<std::string> ReadSource() = 0;
  virtual void Started(const std::string& commit) = 0;
  virtual State state() const = 0;
};

// Takes a step that has not started from its intent to its result: screens it,
// fills its workspace, runs it and records it. Returns the result's id.
absl::StatusOr<std::string> RunIntent(ExecutorContext& shared, TaskReader& task,
                                      const StepRecords& step, StepPeer& peer);

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_STEP_RUNNER_H_
