#include "services/gateway/tasks/next_action.h"

#include <algorithm>

#include "lib/task/jobs.h"

namespace agentvault::gateway {
namespace {

Action ForOpenStep(const Trail& trail, const RunState& state) {
  if (trail.cancelled()) return action::InterruptStep{"the task was cancelled"};
  if (state.failure) return action::InterruptStep{*state.failure};
  if (IsFinishing(trail)) {
    if (state.patch_error) return action::InterruptStep{*state.patch_error};
  } else if (state.stop) {
    return action::InterruptStep{state.stop->message};
  }
  if (state.claimed) return action::RunStep{trail.open_step()};
  return action::InterruptStep{"its gateway stopped before it ended"};
}

Action ForExec(const Trail& trail) {
  if (trail.exec_step() == nullptr) {
    if (const auto job = Jobs(trail).NextBeforeWork())
      return action::IntendJob{*job};
    return action::IntendCommand{};
  }
  const StepRecords& step = *trail.exec_step();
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
  if (const StepRecords* step = trail.patch_step()) return step->was_cut_off();
  return chore.proposes_patch() && trail.submission().has_source() &&
         !std::ranges::all_of(trail.live_steps(), &StepRecords::is_job);
}

// The patch, its checks, the audit, and then the proposal. If there can be no
// patch or no checks, the rest goes ahead without them.
Action ForFinish(const Trail& trail, const v1::Chore& chore,
                 const RunState& state) {
  if (trail.audit() != nullptr) return action::Propose{};
  if (NeedsPatchStep(trail, chore) && !state.patch_error &&
      !StopBeforeStep(trail, chore)) {
    return action::IntendStep{trail.pending_move()};
  }
  if (const auto job = Jobs(trail).NextForPatch(); job && !state.patch_error)
    return action::IntendJob{*job};
  const bool model_failed =
      state.stop && state.stop->reason == v1::Gap::REASON_MODEL_FAILED;
  return action::Audit{model_failed ? state.stop : std::nullopt};
}

Action ForAgent(const Trail& trail, const v1::Chore& chore,
                const RunState& state) {
  if (state.files_lost) return action::Restart{};
  const Record* pending = trail.pending_move();
  if (pending == nullptr) {
    const std::optional<Stop> stop =
        state.stop ? state.stop : StopForRestarts(trail);
    if (const auto job = Jobs(trail).NextBeforeWork(); job && !stop)
      return action::IntendJob{*job};
    return action::AskPlanner{stop};
  }
  const v1::Move& move = pending->commit.move();
  if (move.has_give_up()) return action::Fail{"", move.give_up()};
  if (move.has_finish()) return ForFinish(trail, chore, state);
  if (std::optional<Stop> stop = StopBeforeStep(trail, chore);
      stop && !state.stop) {
    return action::Halt{*stop};
  }
  // After a stop the step is only interrupted, which gives the planner its
  // turn.
  return action::IntendStep{pending};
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

bool IsFinishing(const Trail& trail) {
  return trail.pending_move() != nullptr &&
         trail.pending_move()->commit.move().has_finish();
}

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
