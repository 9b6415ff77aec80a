// Every rule for stopping a task before its agent has finished, with its limit.
// They are pure functions of the trail. Each returns nullopt if the task may
// continue.
//
// A stop that the planner finds ends in a proposal with the work so far. One
// that the gateway finds fails the task.

#ifndef LIB_TASK_STOP_RULES_H_
#define LIB_TASK_STOP_RULES_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "absl/strings/string_view.h"
#include "agentvault/v1/chore.pb.h"
#include "lib/base/time.h"
#include "lib/task/trail.h"

namespace agentvault {

enum class StopCause : std::uint8_t {
  kBudget,
  kStepLimit,
  kLoop,
  kFailingSteps,
  kUnusableReplies,
  kModelFailed,
  kExecutorLost,
  kOutage,
};

struct Stop {
  // How a proposal that this stop left incomplete reports it.
  v1::Gap::Reason gap_reason() const;

  StopCause cause;
  std::string message;
  // If this is set, the blob's content continues the message.
  v1::BlobRef detail = {};
};

// ---- For the planner.

// The task's tokens, money or time are spent.
std::optional<Stop> StopBeforeModelCall(const Trail& trail);

// The same for a call by the user's own agent, which may also make only
// `max_steps` calls.
std::optional<Stop> StopBeforeRelayedCall(const Trail& trail,
                                          const v1::Chore& chore);

struct PastCall {
  // Equal for two calls of one tool with the same arguments.
  std::string key;
  bool succeeded = false;
};

// A move that the planner is about to record.
struct PlannedMove {
  v1::Move::DecisionCase kind;
  // A call's key, or else why the reply is unusable or the agent gives up.
  std::string content;
  // A model chose it, and a fixed step has a report. Failures then stop the
  // task here, so that a model cannot drop that report by failing the task.
  bool protects_report = false;
};

// `calls` are those that the model can still see, oldest first.
std::optional<Stop> StopInsteadOfMove(const Trail& trail,
                                      const v1::Chore& chore,
                                      std::span<const PastCall> calls,
                                      const PlannedMove& move);

// ---- For the gateway.

std::optional<Stop> StopForNightBudget(const v1::Budget& limit,
                                       const v1::Budget& spent);
std::optional<Stop> StopBeforePlanning(const Trail& trail);
// For the step of the pending move, which is a call or a finish.
std::optional<Stop> StopBeforeStep(const Trail& trail, const v1::Chore& chore);
std::optional<Stop> StopBeforeRestart(const Trail& trail);
// `error` is the latest from the service that is down.
std::optional<Stop> StopForOutage(Clock::duration waited, Millis limit,
                                  absl::string_view error);

}  // namespace agentvault

#endif  // LIB_TASK_STOP_RULES_H_
