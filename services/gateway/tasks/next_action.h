// What the gateway does next for a task. This is a pure function, so resuming
// a task is the same as running it. runner.h carries the actions out.

#ifndef SERVICES_GATEWAY_TASKS_NEXT_ACTION_H_
#define SERVICES_GATEWAY_TASKS_NEXT_ACTION_H_

#include <optional>
#include <string>
#include <variant>

#include "agentvault/v1/chore.pb.h"
#include "lib/task/stop_rules.h"
#include "lib/task/trail.h"

namespace agentvault::gateway {

// What one runner has learned that the trail does not show. A restart loses it,
// and the next runner learns it again.
struct RunState {
  // This runner has recorded its claim, so an open step is its own.
  bool claimed = false;
  // The executor no longer has the task's files.
  bool files_lost = false;
  // Why the task must finish with what it has.
  std::optional<Stop> stop;
  // Why the executor cannot make the patch, or check it.
  std::optional<std::string> patch_error;
  // Why the task must be sealed as failed.
  std::optional<std::string> failure;
};

// Pointers lead into the trail.
namespace action {

// The task is sealed, or awaits approval.
struct Rest {};
struct Claim {};
// Records the intent of an `exec` task's one step, if the night's budget
// allows.
struct IntendCommand {};
struct IntendStep {
  const Record* move;
};
struct IntendJob {
  v1::Job job;
};
struct RunStep {
  const StepRecords* step;
};
struct InterruptStep {
  std::string reason;
};
// Starts the task again from its base commit.
struct Restart {};
// With `stop`, the planner must finish the task.
struct AskPlanner {
  std::optional<Stop> stop = std::nullopt;
};
// With `stop`, the audit must do without the model.
struct Audit {
  std::optional<Stop> stop = std::nullopt;
};
struct Propose {};
struct IntendPublication {};
struct Publish {};
// Sets RunState::stop.
struct Halt {
  Stop stop;
};
// Sets RunState::failure to `message`, followed by the content of `detail`.
struct Fail {
  std::string message;
  v1::BlobRef detail = {};
};
struct Seal {
  v1::TaskState state;
};

}  // namespace action

using Action =
    std::variant<action::Rest, action::Claim, action::IntendCommand,
                 action::IntendStep, action::IntendJob, action::RunStep,
                 action::InterruptStep, action::Restart, action::AskPlanner,
                 action::Audit, action::Propose, action::IntendPublication,
                 action::Publish, action::Halt, action::Fail, action::Seal>;

// True from the planner's `finish` until the proposal or a rework.
bool IsFinishing(const Trail& trail);

// `trail` must not be empty. `chore` is not used for an `exec`, or for a task
// that is cancelled or has failed.
Action NextAction(const Trail& trail, const v1::Chore& chore,
                  const RunState& state);

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_TASKS_NEXT_ACTION_H_
