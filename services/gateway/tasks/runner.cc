#include "services/gateway/tasks/runner.h"

#include <algorithm>
#include <ranges>

#include "lib/base/log.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/rpc/metrics.h"

namespace agentvault::gateway {
namespace {

constexpr Metric kEnded = {"tasks_ended_total",
                           "Tasks that were sealed, by state."};

constexpr int kMaxRetries = 3;
// A refused append means that the trail moved on; more than a few mean a fault.
constexpr int kMaxConflicts = 10;

// Failed steps and unusable replies since the last step that succeeded. An
// interruption is not the agent's doing, and does not count.
int FailuresInARow(const Trail& trail) {
  int failures = 0;
  for (const Record& record : std::views::reverse(trail.records())) {
    const StepRecords* step = trail.FindStep(record.id);
    if (record.commit.has_restart() || (step != nullptr && step->succeeded())) {
      break;
    }
    if (record.commit.move().has_unusable() ||
        (step != nullptr && step->outcome() != v1::OUTCOME_INTERRUPTED)) {
      ++failures;
    }
  }
  return failures;
}

int Restarts(const Trail& trail) {
  return static_cast<int>(std::ranges::count_if(
      trail.records(),
      [](const Record& record) { return record.commit.has_restart(); }));
}

}  // namespace

void Runner::Run() {
  const std::stop_callback on_cancel(signals_.cancel,
                                     [this] { wake_.request_stop(); });
  const std::stop_callback on_stop(signals_.stop,
                                   [this] { wake_.request_stop(); });
  const Backoff fresh(std::chrono::seconds(5));
  Backoff backoff = fresh;
  std::string waiting;
  int conflicts = 0;
  while (!signals_.stop.stop_requested() && !abandoned_ &&
         task_.trail().seal() == nullptr) {
    const absl::Status status = Advance();
    const bool must_wait =
        IsTransient(status) && !signals_.stop.stop_requested();
    if (const std::string reason(must_wait ? status.message() : "");
        reason != waiting) {
      signals_.on_waiting(waiting = reason);
      if (must_wait) {
        LogWarning("waiting",
                   {{"task_id", task_.task_id()}, {"reason", reason}});
      }
    }
    if (status.ok()) {
      backoff = fresh;
      conflicts = 0;
    } else if (IsTransient(status)) {
      // Once it is known, a cancellation can only wait for the ledger.
      backoff.Wait(task_.trail().cancelled() ? signals_.stop
                                             : wake_.get_token());
      if (wake_.stop_requested()) SleepFor(signals_.stop, Millis(20));
    } else if (absl::IsFailedPrecondition(status) &&
               ++conflicts <= kMaxConflicts) {
      leased_ = false;
    } else if (failure_) {
      LogError("the task cannot even be sealed",
               {{"task_id", task_.task_id()}, {"error", status.message()}});
      return;
    } else {
      failure_ = std::string(status.message());
      conflicts = 0;
    }
  }
  if (task_.trail().seal() == nullptr) return;
  gateway_.sources.Remove(task_.task_id());
  // If this is lost, the executor finds the seal by itself.
  gateway_.peers.ReleaseTask(task_.task_id()).IgnoreError();
}

absl::Status Runner::Advance() {
  RETURN_IF_ERROR(task_.Refresh());
  const Trail& trail = task_.trail();
  if (trail.seal() != nullptr) return absl::OkStatus();
  if (!leased_) {
    v1::AcquireLeaseRequest request;
    request.set_task_id(task_.task_id());
    request.set_holder(gateway_.name);
    const absl::Status lease = gateway_.ledger.AcquireLease(request).status();
    abandoned_ = absl::IsFailedPrecondition(lease);
    RETURN_IF_ERROR(lease);
    leased_ = true;
  }
  if (const StepRecords* step = trail.open_step()) {
    if (trail.cancelled()) return Interrupt("the task was cancelled");
    if (failure_) return Interrupt(*failure_);
    return claimed_ ? RunStep(*step)
                    : Interrupt("its gateway stopped before it ended");
  }
  if (trail.cancelled()) return Seal(v1::TASK_STATE_CANCELLED);
  if (failure_) return Seal(v1::TASK_STATE_FAILED);
  if (!claimed_) {
    Draft draft = OnHead();
    draft.commit().mutable_claim();
    RETURN_IF_ERROR(Append(std::move(draft)));
    claimed_ = true;
    return absl::OkStatus();
  }
  return trail.is_exec() ? AdvanceExec() : AdvanceAgent();
}

absl::Status Runner::AdvanceExec() {
  const Trail& trail = task_.trail();
  if (trail.steps().empty()) return Intend(trail.first());
  const StepRecords& step = trail.steps().front();
  switch (step.outcome()) {
    case v1::OUTCOME_INTERRUPTED:
      return Fail("the step was interrupted, and a command is never run twice");
    case v1::OUTCOME_SANDBOX_LOST: {
      ASSIGN_OR_RETURN(std::string why,
                       task_.Blob(step.result->commit.step_result().error()));
      return Fail(std::move(why));
    }
    default:
      return Seal(v1::TASK_STATE_DONE);
  }
}

absl::Status Runner::AdvanceAgent() {
  const Trail& trail = task_.trail();
  if (trail.proposal() != nullptr) return Seal(v1::TASK_STATE_DONE);
  if (must_restart_) {
    if (Restarts(trail) >= kMaxRetries) {
      return Fail("the task kept losing its executor");
    }
    Draft draft = OnHead();
    draft.commit().mutable_restart();
    RETURN_IF_ERROR(Append(std::move(draft)));
    must_restart_ = false;
    return absl::OkStatus();
  }
  if (const Record* move = trail.pending_move()) return ActOn(*move);
  const v1::Move& last = trail.cause().commit.move();
  if (last.has_unusable() && FailuresInARow(trail) > kMaxRetries) {
    ASSIGN_OR_RETURN(const std::string why, task_.Blob(last.unusable()));
    return Fail(absl::StrCat("the model gave no usable reply in ", kMaxRetries,
                             " retries: ", why));
  }
  return FromPeer(gateway_.peers.NextMove(task_.task_id(), trail.cause().id,
                                          wake_.get_token()));
}

absl::Status Runner::ActOn(const Record& move) {
  const Trail& trail = task_.trail();
  const v1::Move& decision = move.commit.move();
  if (decision.has_give_up()) {
    ASSIGN_OR_RETURN(std::string why, task_.Blob(decision.give_up()));
    return Fail(std::move(why));
  }
  ASSIGN_OR_RETURN(const v1::Chore chore, task_.Chore());
  if (decision.has_finish()) return Conclude(move, chore);
  if (trail.steps().size() - trail.first_live_step() >= chore.max_steps()) {
    return Fail(
        absl::StrCat("the chore's ", chore.max_steps(), " steps are used up"));
  }
  if (FailuresInARow(trail) > kMaxRetries) {
    return Fail(
        absl::StrCat("a step still failed after ", kMaxRetries, " retries"));
  }
  return Intend(move);
}

// The patch, then the audit, then the proposal.
absl::Status Runner::Conclude(const Record& finish, const v1::Chore& chore) {
  const Trail& trail = task_.trail();
  const StepRecords* step = trail.patch_step();
  const bool may_have_changed = trail.submission().has_source() &&
                                trail.steps().size() > trail.first_live_step();
  if (step == nullptr && chore.proposes_patch() && may_have_changed) {
    return Intend(finish);
  }
  if (step != nullptr && (step->interruption != nullptr ||
                          step->outcome() == v1::OUTCOME_INTERRUPTED)) {
    return std::ranges::count_if(trail.steps(), &StepRecords::makes_patch) >
                   kMaxRetries
               ? Fail("the step that makes the patch kept being interrupted")
               : Intend(finish);
  }
  if (step != nullptr && !step->succeeded()) {
    ASSIGN_OR_RETURN(
        const std::string errors,
        task_.OutputText(step->result->commit.step_result().stderr()));
    return Fail(absl::StrCat("the patch could not be made (",
                             NameOf(step->outcome()),
                             "): ", OneLine(errors, 1000)));
  }
  if (trail.audit() == nullptr) {
    return FromPeer(
        gateway_.peers.AuditProposal(task_.task_id(), wake_.get_token()));
  }

  Draft draft = OnHead(&finish);
  draft.commit().add_parents(trail.audit()->id);
  v1::ProposalRecord& proposal = *draft.commit().mutable_proposal();
  *proposal.mutable_content() = finish.commit.move().finish();
  if (step != nullptr && step->result->commit.step_result().has_patch()) {
    *proposal.mutable_patch() = step->result->commit.step_result().patch();
  }
  return Append(std::move(draft));
}

absl::Status Runner::RunStep(const StepRecords& step) {
  const absl::Status status =
      gateway_.peers.RunStep({task_.task_id(), step.intent->id,
                              gateway_.sources.PackOf(task_.task_id()),
                              signals_.cancel, signals_.stop});
  if (absl::IsOutOfRange(status)) must_restart_ = true;
  if (absl::IsOutOfRange(status) || absl::IsAborted(status)) {
    return Interrupt(status.message());
  }
  // Unlike the ledger's, this is no conflict: it needs the operator.
  if (absl::IsFailedPrecondition(status)) {
    return Fail(std::string(status.message()));
  }
  return FromPeer(status);
}

absl::Status Runner::FromPeer(const absl::Status& status) {
  // A crowded host is waited for without limit.
  if (!absl::IsUnavailable(status)) {
    outage_start_.reset();
    return status;
  }
  if (!outage_start_) outage_start_ = Clock::now();
  if (Clock::now() - *outage_start_ < gateway_.outage_limit) return status;
  return Fail(absl::StrCat(
      "gave up after waiting ",
      absl::FormatDuration(absl::FromChrono(gateway_.outage_limit)), ": ",
      status.message()));
}

absl::Status Runner::Fail(std::string error) {
  failure_ = std::move(error);
  return absl::OkStatus();
}

absl::Status Runner::Intend(const Record& cause) {
  Draft draft = OnHead(&cause);
  draft.commit().mutable_step_intent()->set_number(
      task_.trail().steps().size() + 1);
  return Append(std::move(draft));
}

absl::Status Runner::Interrupt(absl::string_view reason) {
  Draft draft = OnHead(task_.trail().steps().back().intent);
  *draft.commit().mutable_interruption()->mutable_reason() =
      draft.AddBlob(std::string(reason));
  return Append(std::move(draft));
}

absl::Status Runner::Seal(v1::TaskState state) {
  Draft draft = OnHead();
  v1::Seal& seal = *draft.commit().mutable_seal() = task_.trail().NextSeal();
  seal.set_state(state);
  if (failure_ && state == v1::TASK_STATE_FAILED) {
    *seal.mutable_error() = draft.AddBlob(*failure_);
  }
  RETURN_IF_ERROR(Append(std::move(draft)));
  Count(kEnded, {{"state", NameOf(state)}});
  LogInfo("task ended",
          {{"task_id", task_.task_id()}, {"state", NameOf(state)}});
  return absl::OkStatus();
}

Draft Runner::OnHead(const Record* cause) const {
  Draft draft(task_.task_id(), {task_.trail().head().id});
  if (cause != nullptr) draft.commit().add_parents(cause->id);
  return draft;
}

absl::Status Runner::Append(Draft draft) {
  v1::AppendRequest request = std::move(draft).Sign(gateway_.key.Current());
  request.set_lease_holder(gateway_.name);
  return gateway_.ledger.Append(request).status();
}

}  // namespace agentvault::gateway
