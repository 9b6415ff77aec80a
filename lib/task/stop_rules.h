// Every rule for stopping a task before its agent has finished, with its limit
// and its warning. They are pure functions, and each returns nullopt if the
// task may continue.
//
// Whichever service finds it, a stop ends in a proposal with the work so far.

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

struct Stop {
  // How the proposal reports what was left undone.
  v1::Gap::Reason reason;
  std::string message;
};

// ---- For the planner.

// The task's limits, with the chore's limit on steps.
v1::Budget LimitsOf(const Trail& trail, const v1::Chore& chore);

// The task's tokens, money or time would not cover another call like the last.
std::optional<Stop> StopBeforeModelCall(const Trail& trail);

// They would cover one more call, but hardly two, so it should be the last.
std::optional<Stop> StopWithLastTurn(const Trail& trail);

// They are spent. An audit's prompt is short, so the last call is no guide to
// it.
std::optional<Stop> StopBeforeAudit(const Trail& trail);

// For a call by the user's own agent, which may also make only `max_steps`
// calls.
std::optional<Stop> StopBeforeRelayedCall(const Trail& trail,
                                          const v1::Chore& chore);

// The same for a coding agent, whose calls overlap. `prompt` is the least that
// this call will cost, and `under_way` the most that the others can. `lost`
// calls will never have a reply, so each counts like the last that had one.
std::optional<Stop> StopBeforeAgentsCall(const Trail& trail,
                                         const v1::Budget& prompt,
                                         const v1::Budget& under_way,
                                         uint64_t lost);

// How long a coding agent may run, so that its checks and its audit still have
// time. 0 if the budget sets no limit.
uint64_t TimeLeftForAgent(const Trail& trail);

// A run that was interrupted starts again on its files, but not for ever.
std::optional<Stop> StopForInterruptedAgent(const Trail& trail);

// The task's steps or its time are spent.
std::optional<Stop> StopBeforeCall(const Trail& trail, const v1::Chore& chore);

// A limit that is near enough for the model to be warned of it. `last_call` is
// what the latest call to the model cost. If the model then finishes with work
// left, this is why.
std::optional<Stop> LimitInSight(const v1::Budget& limits,
                                 const v1::Budget& spent,
                                 const v1::Budget& last_call);

struct PastCall {
  // Equal for two calls of one tool with the same arguments.
  std::string key;
  // Equal for two steps that ended the same way, with the same output.
  std::string result;
  bool succeeded = false;
};

// `next` is the key of the call that the model wants after `calls`. A step's
// failure alone stops nothing.
std::optional<Stop> StopForLoop(std::span<const PastCall> calls,
                                const std::string& next);

// `why` is what was wrong with the last of them.
std::optional<Stop> StopForUnusableReplies(int in_a_row, absl::string_view why);

// The pending `finish` may go back to the model: there have been few such
// rounds, and the budget covers another.
bool MayRework(const Trail& trail, const v1::Chore& chore);

// The server has refused prompt after prompt as too long, each shorter than the
// last.
bool CannotShrinkFurther(const Trail& trail);

// What the model should know, after the last of `calls`, of the limits that it
// is near. Usually "".
std::string WarningAfterStep(const v1::Budget& limits, const v1::Budget& spent,
                             const v1::Budget& last_call,
                             std::span<const PastCall> calls);
std::string WarningAfterUnusableReply(int in_a_row);

// ---- For the gateway.

std::optional<Stop> StopForNightBudget(const v1::Budget& limit,
                                       const v1::Budget& spent);
// For the step of the pending move, which is a call or a finish.
std::optional<Stop> StopBeforeStep(const Trail& trail, const v1::Chore& chore);
std::optional<Stop> StopForRestarts(const Trail& trail);
// `error` is the latest from the service that is down.
std::optional<Stop> StopForOutage(Clock::duration waited, Millis limit,
                                  absl::string_view error);

// False if only jobs have ever started, and no part of a diff is reviewed. A
// stop that is no fault of the agent's then has nothing to propose, and fails
// the task.
bool HasBegunWork(const Trail& trail);

}  // namespace agentvault

#endif  // LIB_TASK_STOP_RULES_H_
