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
  // The planner or its model was down for longer than the limit.
  std::optional<Stop> model_outage;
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
struct RunStep {
  const StepRecords* step;
};
struct InterruptStep {
  std::string reason;
};
// Starts the task again from its base commit.
struct Restart {};
// With `outage`, each of these two must do without the model.
struct AskPlanner {
  std::optional<Stop> outage = std::nullopt;
};
struct Audit {
  std::optional<Stop> outage = std::nullopt;
};
struct Propose {};
struct IntendPublication {};
struct Publish {};
// Sets RunState::failure to `message`, followed by what the other two hold.
struct Fail {
  std::string message;
  v1::BlobRef detail = {};
  const v1::Output* errors = nullptr;
};
struct Seal {
  v1::TaskState state;
};

}  // namespace action

using Action =
    std::variant<action::Rest, action::Claim, action::IntendCommand,
                 action::IntendStep, action::RunStep, action::InterruptStep,
                 action::Restart, action::AskPlanner, action::Audit,
                 action::Propose, action::IntendPublication, action::Publish,
                 action::Fail, action::Seal>;

// `trail` must not be empty. `chore` is not used for an `exec`, or for a task
// that is cancelled or has failed.
Action NextAction(const Trail& trail, const v1::Chore& chore,
                  const RunState& state);

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_TASKS_NEXT_ACTION_H_
