#include "services/gateway/tasks/runner.h"

#include <algorithm>
#include <ranges>

#include "lib/base/log.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/catalog/catalog.h"
#include "lib/metrics/metrics.h"
#include "lib/task/budget.h"
#include "services/gateway/config/config.h"
#include "services/gateway/gate/gate.h"
#include "services/gateway/gate/precedents.h"
#include "services/gateway/gate/proposer.h"
#include "services/gateway/gate/publisher.h"
#include "services/gateway/gate/task_repo.h"

namespace agentvault::gateway {
namespace {

constexpr Metric kEnded = {"tasks_ended_total",
                           "Tasks that were sealed, by state."};

constexpr size_t kMaxInterruptions = 20;
// A refused append means that the trail moved on; more than a few mean a fault.
constexpr int kMaxConflicts = 10;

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
  while (!signals_.stop.stop_requested() && !abandoned_ && !IsResting()) {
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
  if (IsResting()) TidyUp();
}

bool Runner::IsResting() const {
  return !task_.trail().empty() && IsAtRest(task_.trail().state());
}

void Runner::TidyUp() {
  const Trail& trail = task_.trail();
  if (trail.seal() != nullptr) gateway_.sources.Remove(task_.task_id());
  gateway_.peers.ReleaseTask(task_.task_id(), placement_);
  if (trail.proposal() == nullptr || trail.submission().subject().empty())
    return;
  // If this fails, the subject's next task makes up for it.
  std::ranges::for_each(SupersedeOlder(gateway_, trail.submission().subject())
                            .value_or(std::vector<std::string>()),
                        signals_.enqueue);
}

absl::Status Runner::Advance() {
  if (absl::Status read = task_.Refresh(); !read.ok()) {
    outage_start_.reset();
    return read;
  }
  const Trail& trail = task_.trail();
  if (IsResting()) return absl::OkStatus();
  if (!leased_) {
    const absl::Status lease = gateway_.Lease(task_.task_id()).status();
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
  if (trail.proposal() != nullptr) return AdvanceGate();
  if (!claimed_) {
    Draft draft = OnHead(task_);
    draft.commit().mutable_claim();
    RETURN_IF_ERROR(gateway_.Append(std::move(draft)));
    claimed_ = true;
    return absl::OkStatus();
  }
  return trail.is_exec() ? AdvanceExec() : AdvanceAgent();
}

absl::Status Runner::AdvanceExec() {
  const Trail& trail = task_.trail();
  if (trail.steps().empty()) {
    const absl::StatusOr<std::string> spent = WhatTheNightHasSpent();
    if (!spent.ok()) return FromPeer(spent.status());
    return spent->empty() ? Intend(trail.first()) : Fail(*spent);
  }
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
  if (must_restart_) {
    if (Restarts(trail) >= kMaxRetries) {
      return Fail("the task kept losing its executor");
    }
    Draft draft = OnHead(task_);
    draft.commit().mutable_restart();
    RETURN_IF_ERROR(gateway_.Append(std::move(draft)));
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
  const absl::StatusOr<std::string> spent = WhatTheNightHasSpent();
  if (!spent.ok()) return FromPeer(spent.status());
  v1::NextMoveRequest request;
  request.set_task_id(task_.task_id());
  request.set_cause(trail.cause().id);
  request.set_wrap_up(*spent);
  RETURN_IF_ERROR(
      FromPeer(gateway_.peers.NextMove(request, wake_.get_token())));
  if (!failure_) return absl::OkStatus();
  // The wait ran out, but what the fixed steps found needs no model.
  ASSIGN_OR_RETURN(const v1::Chore chore, task_.Chore());
  request.set_wrap_up(*failure_);
  if (HasFixedReport(chore) &&
      gateway_.peers.NextMove(request, wake_.get_token()).ok()) {
    failure_.reset();
    outage_start_.reset();
  }
  return absl::OkStatus();
}

// For a task that has its proposal, and does not await approval.
absl::Status Runner::AdvanceGate() {
  const Trail& trail = task_.trail();
  if (trail.rejection() != nullptr) return Seal(v1::TASK_STATE_REJECTED);
  if (trail.approval() == nullptr) return Seal(v1::TASK_STATE_DONE);
  if (trail.publication() == nullptr)
    return gateway_.Append(DraftPublication(task_));
  if (trail.delivery() == nullptr) {
    ASSIGN_OR_RETURN(Draft result, Publish(gateway_, task_, signals_.stop));
    return gateway_.Append(std::move(result));
  }
  if (trail.delivered() != v1::PublicationResult::OUTCOME_STALE)
    return Seal(v1::TASK_STATE_DONE);
  ASSIGN_OR_RETURN(
      std::string why,
      task_.Blob(trail.delivery()->commit.publication_result().detail()));
  return Fail(std::move(why));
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
  // The planner keeps the limit. This is in case it does not, or a step is
  // interrupted for ever.
  if (trail.steps().size() - trail.first_live_step() >=
      chore.max_steps() + kMaxInterruptions) {
    return Fail(absl::StrCat("the task ran past the chore's ",
                             chore.max_steps(), " steps"));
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
                          step->outcome() == v1::OUTCOME_INTERRUPTED ||
                          step->outcome() == v1::OUTCOME_SANDBOX_LOST)) {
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
  if (trail.audit() == nullptr) return Audit();

  absl::StatusOr<Draft> proposal = DraftProposal(gateway_, task_);
  if (!proposal.ok()) return FromPeer(proposal.status());
  return gateway_.Append(*std::move(proposal));
}

absl::Status Runner::Audit() {
  v1::AuditProposalRequest request;
  request.set_task_id(task_.task_id());
  RETURN_IF_ERROR(
      FromPeer(gateway_.peers.AuditProposal(request, wake_.get_token())));
  if (!failure_) return absl::OkStatus();
  // The wait ran out, but the work is done, and the rules can audit it alone.
  request.set_skip_model(*failure_);
  if (gateway_.peers.AuditProposal(request, wake_.get_token()).ok()) {
    failure_.reset();
    outage_start_.reset();
  }
  return absl::OkStatus();
}

absl::Status Runner::RunStep(const StepRecords& step) {
  const Path pack = gateway_.sources.PackOf(task_.task_id());
  // Another gateway took the task in.
  if (task_.trail().submission().has_source() && !Exists(pack)) {
    const absl::Status fetched = TaskRepo::Open(gateway_, task_).status();
    if (!fetched.ok()) return FromPeer(Unavailable(fetched.message()));
  }
  const absl::Status status = gateway_.peers.RunStep(
      {task_.task_id(), step.intent->id, pack, signals_.cancel, signals_.stop},
      placement_);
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
  // A crowd is waited for without limit, but does not end an outage.
  if (absl::IsResourceExhausted(status)) return status;
  if (!absl::IsUnavailable(status)) {
    outage_start_.reset();
    return status;
  }
  // No peer can work while the ledger takes no writes, and that has no limit.
  if (absl::Status lease = gateway_.Lease(task_.task_id()).status();
      IsTransient(lease)) {
    outage_start_.reset();
    return lease;
  }
  if (!outage_start_) outage_start_ = Clock::now();
  if (Clock::now() - *outage_start_ < gateway_.settings.outage_limit)
    return status;
  return Fail(absl::StrCat(
      "gave up after waiting ",
      absl::FormatDuration(absl::FromChrono(gateway_.settings.outage_limit)),
      ": ", status.message()));
}

absl::Status Runner::Fail(std::string error) {
  failure_ = std::move(error);
  return absl::OkStatus();
}

absl::Status Runner::Intend(const Record& cause) {
  Draft draft = OnHead(task_, &cause);
  draft.commit().mutable_step_intent()->set_number(
      task_.trail().steps().size() + 1);
  return gateway_.Append(std::move(draft));
}

absl::Status Runner::Interrupt(absl::string_view reason) {
  Draft draft = OnHead(task_, task_.trail().steps().back().intent);
  *draft.commit().mutable_interruption()->mutable_reason() =
      draft.AddBlob(std::string(reason));
  return gateway_.Append(std::move(draft));
}

absl::Status Runner::Seal(v1::TaskState state) {
  Draft draft = OnHead(task_);
  v1::Seal& seal = *draft.commit().mutable_seal() = task_.trail().NextSeal();
  seal.set_state(state);
  if (failure_ && state == v1::TASK_STATE_FAILED) {
    *seal.mutable_error() = draft.AddBlob(*failure_);
  }
  RETURN_IF_ERROR(gateway_.Append(std::move(draft)));
  Count(kEnded, {{"state", NameOf(state)}});
  LogInfo("task ended",
          {{"task_id", task_.task_id()}, {"state", NameOf(state)}});
  return absl::OkStatus();
}

absl::StatusOr<std::string> Runner::WhatTheNightHasSpent() const {
  const absl::StatusOr<ConfigFile> config = LoadConfig(gateway_.settings);
  // A mistake in the file may be mended in a moment.
  if (!config.ok()) return Unavailable(config.status().message());
  const v1::Budget limit = ToBudget(config->budget().night());
  if (limit.ByteSizeLong() == 0) return "";
  const Night night = NightAt(*config, absl::Now());
  v1::GetTalliesRequest request;
  v1::TimeRange& range = *request.add_ranges();
  range.set_from(Timestamp(night.start));
  range.set_until(Timestamp(night.next_start));
  ASSIGN_OR_RETURN(const auto found, gateway_.ledger.GetTallies(request));
  return WhatIsSpent("the night's", limit, found.tallies(0).spent());
}

}  // namespace agentvault::gateway
