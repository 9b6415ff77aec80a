#include "services/gateway/tasks/next_action.h"

#include "absl/strings/str_cat.h"
#include "lib/base/proto_json.h"
#include "lib/catalog/catalog.h"

namespace agentvault::gateway {
namespace {

Action UnlessStopped(const std::optional<Stop>& stop, const Action& next) {
  return stop ? action::Fail{stop->message, stop->detail} : next;
}

Action ForOpenStep(const Trail& trail, const RunState& state) {
  if (trail.cancelled()) return action::InterruptStep{"the task was cancelled"};
  if (state.failure) return action::InterruptStep{*state.failure};
  if (state.claimed) return action::RunStep{trail.open_step()};
  return action::InterruptStep{"its gateway stopped before it ended"};
}

Action ForExec(const Trail& trail) {
  if (trail.steps().empty()) return action::IntendCommand{};
  const StepRecords& step = trail.steps().front();
  switch (step.outcome()) {
    case v1::OUTCOME_INTERRUPTED:
      return action::Fail{
          "the step was interrupted, and a command is never run twice"};
    case v1::OUTCOME_SANDBOX_LOST:
      return action::Fail{"", step.result->commit.step_result().error()};
    default:
      return action::Seal{v1::TASK_STATE_DONE};
  }
}

bool NeedsPatchStep(const Trail& trail, const v1::Chore& chore) {
  if (const StepRecords* step = trail.patch_step()) {
    return step->interruption != nullptr ||
           step->outcome() == v1::OUTCOME_INTERRUPTED ||
           step->outcome() == v1::OUTCOME_SANDBOX_LOST;
  }
  return chore.proposes_patch() && trail.submission().has_source() &&
         !trail.live_steps().empty();
}

// The patch, then the audit, then the proposal.
Action ForFinish(const Trail& trail, const v1::Chore& chore,
                 const RunState& state) {
  if (NeedsPatchStep(trail, chore)) {
    return UnlessStopped(StopBeforeStep(trail, chore),
                         action::IntendStep{trail.pending_move()});
  }
  if (const StepRecords* step = trail.patch_step();
      step != nullptr && !step->succeeded()) {
    return action::Fail{.message = absl::StrCat("the patch could not be made (",
                                                NameOf(step->outcome()), "): "),
                        .errors = &step->result->commit.step_result().stderr()};
  }
  // The work is done, so after an outage the rules audit it alone.
  if (trail.audit() == nullptr) return action::Audit{state.model_outage};
  return action::Propose{};
}

Action ForAgent(const Trail& trail, const v1::Chore& chore,
                const RunState& state) {
  if (state.files_lost)
    return UnlessStopped(StopBeforeRestart(trail), action::Restart{});
  if (const Record* pending = trail.pending_move()) {
    const v1::Move& move = pending->commit.move();
    if (move.has_give_up()) return action::Fail{"", move.give_up()};
    if (move.has_finish()) return ForFinish(trail, chore, state);
    return UnlessStopped(StopBeforeStep(trail, chore),
                         action::IntendStep{pending});
  }
  // What a fixed step found needs no model, and so outlasts an outage.
  if (state.model_outage && !HasFixedReport(chore))
    return action::Fail{state.model_outage->message};
  return UnlessStopped(StopBeforePlanning(trail),
                       action::AskPlanner{state.model_outage});
}

// For a task that has its proposal, and does not await approval.
Action ForProposal(const Trail& trail) {
  if (trail.rejection() != nullptr)
    return action::Seal{v1::TASK_STATE_REJECTED};
  if (trail.approval() == nullptr) return action::Seal{v1::TASK_STATE_DONE};
  if (trail.publication() == nullptr) return action::IntendPublication{};
  if (trail.delivery() == nullptr) return action::Publish{};
  if (trail.delivered() != v1::PublicationResult::OUTCOME_STALE)
    return action::Seal{v1::TASK_STATE_DONE};
  return action::Fail{"",
                      trail.delivery()->commit.publication_result().detail()};
}

}  // namespace

Action NextAction(const Trail& trail, const v1::Chore& chore,
                  const RunState& state) {
  if (IsAtRest(trail.state())) return action::Rest{};
  if (trail.open_step() != nullptr) return ForOpenStep(trail, state);
  if (trail.cancelled()) return action::Seal{v1::TASK_STATE_CANCELLED};
  if (state.failure) return action::Seal{v1::TASK_STATE_FAILED};
  if (trail.proposal() != nullptr) return ForProposal(trail);
  if (!state.claimed) return action::Claim{};
  return trail.is_exec() ? ForExec(trail) : ForAgent(trail, chore, state);
}

}  // namespace agentvault::gateway
