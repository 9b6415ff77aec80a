#include "services/gateway/tasks/runner.h"

#include <algorithm>
#include <optional>
#include <thread>
#include <utility>
#include <variant>

#include "lib/base/log.h"
#include "lib/base/status.h"
#include "lib/metrics/metrics.h"
#include "services/gateway/config/config.h"
#include "services/gateway/gate/gate.h"
#include "services/gateway/gate/proposer.h"
#include "services/gateway/gate/publisher.h"
#include "services/gateway/gate/supersede.h"
#include "services/gateway/gate/task_repo.h"
#include "services/gateway/tasks/next_action.h"

namespace agentvault::gateway {
namespace {

constexpr Metric kEnded = {"tasks_ended_total",
                           "Tasks that were sealed, by state."};

// A refused append means that the trail moved on; more than a few mean a fault.
constexpr int kMaxConflicts = 10;
// A task that is stopped this often, and still does not end, never will.
constexpr int kMaxStops = 5;
constexpr Millis kLongestPause{5000};

class Runner {
 public:
  Runner(const Gateway& gateway, const std::string& task_id,
         const RunSignals& signals)
      : gateway_(gateway), task_(gateway.ledger, task_id), signals_(signals) {}

  void Run() {
    const auto wake = [this] { wake_.request_stop(); };
    const std::stop_callback on_cancel(signals_.cancel, wake);
    const std::stop_callback on_stop(signals_.stop, wake);
    int conflicts = 0;
    while (!signals_.stop.stop_requested() && !finished_) {
      const absl::Status status = Advance();
      ReportWaiting(status);
      if (status.ok()) {
        backoff_ = Backoff(kLongestPause);
        conflicts = 0;
      } else if (IsTransient(status)) {
        Pause();
      } else if (absl::IsFailedPrecondition(status) &&
                 ++conflicts <= kMaxConflicts) {
        leased_ = false;
      } else if (state_.failure) {
        LogError("the failed task could not be sealed",
                 {{"task_id", task_.task_id()}, {"error", status.message()}});
        return;
      } else {
        Halt({v1::Gap::REASON_STOPPED, std::string(status.message())});
        conflicts = 0;
      }
    }
  }

 private:
  const Trail& trail() const { return task_.trail(); }

  absl::Status Advance() {
    if (absl::Status read = task_.Refresh(); !read.ok()) {
      outage_start_.reset();
      return read;
    }
    if (!leased_ && !IsAtRest(trail().state())) {
      const absl::Status lease = gateway_.Lease(task_.task_id()).status();
      finished_ = absl::IsFailedPrecondition(lease);
      RETURN_IF_ERROR(lease);
      leased_ = true;
    }
    // A task whose chore cannot be read must still be sealed.
    if (state_.claimed && chore_.name().empty() && !trail().is_exec() &&
        !trail().cancelled() && !state_.failure) {
      ASSIGN_OR_RETURN(chore_, task_.Chore());
    }
    // After a rework, the next patch gets a new try.
    if (!IsFinishing(trail())) state_.patch_error.reset();
    const Action next = NextAction(trail(), chore_, state_);
    return std::visit([this](const auto& one) { return Do(one); }, next);
  }

  void ReportWaiting(const absl::Status& status) {
    const bool waits = IsTransient(status) && !signals_.stop.stop_requested();
    const std::string reason(waits ? status.message() : "");
    if (std::exchange(waiting_, reason) == reason) return;
    signals_.on_waiting(reason);
    if (waits)
      LogWarning("waiting", {{"task_id", task_.task_id()}, {"reason", reason}});
  }

  void Pause() {
    // Once the trail shows the cancellation, there is only the ledger to wait
    // for.
    gateway_.time.Sleep(trail().cancelled() ? signals_.stop : wake_.get_token(),
                        backoff_.Next());
    if (wake_.stop_requested()) gateway_.time.Sleep(signals_.stop, Millis(20));
  }

  absl::Status Do(action::Rest /*unused*/) {
    finished_ = true;
    if (trail().seal() != nullptr) gateway_.sources.Remove(task_.task_id());
    gateway_.peers.ReleaseTask(task_.task_id(), placement_);
    const std::string& subject = trail().submission().subject();
    if (trail().proposal() == nullptr || subject.empty())
      return absl::OkStatus();
    // If this fails, the subject's next task makes up for it.
    if (const auto older = SupersedeOlder(gateway_, subject); older.ok())
      std::ranges::for_each(*older, signals_.enqueue);
    return absl::OkStatus();
  }

  absl::Status Do(action::Claim /*unused*/) {
    Draft draft = OnHead(task_);
    draft.commit().mutable_claim();
    RETURN_IF_ERROR(gateway_.Append(std::move(draft)));
    state_.claimed = true;
    return absl::OkStatus();
  }

  absl::Status Do(action::IntendCommand /*unused*/) {
    const absl::StatusOr<std::optional<Stop>> stop = CheckNightBudget();
    if (!stop.ok()) return LimitOutage(stop.status());
    return *stop ? Do(action::Fail{(*stop)->message})
                 : Do(action::IntendStep{&trail().first()});
  }

  Draft DraftIntent(const Record* cause) {
    Draft draft = OnHead(task_, cause);
    draft.commit().mutable_step_intent()->set_number(trail().steps().size() +
                                                     1);
    return draft;
  }

  absl::Status Do(action::IntendStep intend) {
    return gateway_.Append(DraftIntent(intend.move));
  }

  absl::Status Do(const action::IntendJob& intend) {
    // A finished patch is worth its checks, whatever is spent.
    if (!IsFinishing(trail())) {
      const absl::StatusOr<std::optional<Stop>> stop = CheckNightBudget();
      if (!stop.ok()) return LimitOutage(stop.status());
      if (const std::optional<Stop>& spent = *stop) {
        if (trail().is_exec()) return Do(action::Fail{spent->message});
        state_.stop = spent;
        return absl::OkStatus();
      }
    }
    Draft draft = DraftIntent(IsFinishing(trail()) &&
                                      intend.job.tree() != v1::Job::TREE_BASE
                                  ? trail().patch_step()->result
                                  : &trail().first());
    *draft.commit().mutable_step_intent()->mutable_job() = intend.job;
    return gateway_.Append(std::move(draft));
  }

  absl::Status Do(action::RunStep run) {
    const Path pack = gateway_.sources.PackOf(task_.task_id());
    // Another gateway accepted the task.
    if (trail().submission().has_source() && !Exists(pack)) {
      const absl::Status fetched = TaskRepo::Open(gateway_, task_).status();
      if (!fetched.ok()) return LimitOutage(Unavailable(fetched.message()));
    }
    std::stop_source hang_up;
    const std::stop_callback on_stop(signals_.stop,
                                     [&] { hang_up.request_stop(); });
    std::optional<Stop> spent;
    std::jthread watch;
    if (trail().RunsAgent(*run.step)) watch = WatchNightBudget(spent, hang_up);
    const absl::Status status =
        gateway_.peers.RunStep({task_.task_id(), run.step->intent->id, pack,
                                signals_.cancel, hang_up.get_token()},
                               placement_);
    watch = {};
    if (spent && !status.ok()) {
      state_.stop = spent;
      return absl::OkStatus();
    }
    const std::string message(status.message());
    // executor.proto says what each code means.
    switch (status.code()) {
      case absl::StatusCode::kOutOfRange:
        // A job needs none of the agent's files, and is planned again.
        state_.files_lost = !run.step->is_job();
        [[fallthrough]];
      case absl::StatusCode::kAborted:
        return Do(action::InterruptStep{message});
      case absl::StatusCode::kFailedPrecondition:
        return Do(action::Halt{{v1::Gap::REASON_STOPPED, message}});
      default:
        return LimitOutage(status);
    }
  }

  absl::Status Do(const action::InterruptStep& interrupt) {
    Draft draft = OnHead(task_, trail().steps().back().intent);
    *draft.commit().mutable_interruption()->mutable_reason() =
        draft.AddBlob(interrupt.reason);
    return gateway_.Append(std::move(draft));
  }

  absl::Status Do(action::Restart /*unused*/) {
    Draft draft = OnHead(task_);
    draft.commit().mutable_restart();
    RETURN_IF_ERROR(gateway_.Append(std::move(draft)));
    state_.files_lost = false;
    return absl::OkStatus();
  }

  absl::Status Do(const action::AskPlanner& ask) {
    const absl::StatusOr<std::optional<Stop>> stop =
        ask.stop ? ask.stop : CheckNightBudget();
    if (!stop.ok()) return LimitOutage(stop.status());
    if (trail().steps().empty() && trail().submission().has_source()) {
      gateway_.peers.Prepare(
          {task_.task_id(), "", gateway_.sources.PackOf(task_.task_id()),
           signals_.cancel, signals_.stop},
          placement_);
    }
    v1::NextMoveRequest request;
    request.set_task_id(task_.task_id());
    request.set_cause(trail().cause().id);
    if (const std::optional<Stop>& wrap_up = *stop) {
      request.set_wrap_up(wrap_up->message);
      request.set_wrap_up_reason(wrap_up->reason);
    }
    return AfterPlanner(gateway_.peers.NextMove(request, wake_.get_token()),
                        ask.stop.has_value());
  }

  absl::Status Do(const action::Audit& audit) {
    v1::AuditProposalRequest request;
    request.set_task_id(task_.task_id());
    if (audit.stop) request.set_skip_model(audit.stop->message);
    return AfterPlanner(
        gateway_.peers.AuditProposal(request, wake_.get_token()),
        audit.stop.has_value());
  }

  absl::Status Do(action::Propose /*unused*/) {
    absl::StatusOr<Draft> proposal =
        DraftProposal(gateway_, task_, may_wait_to_propose_);
    if (!proposal.ok()) return LimitOutage(proposal.status());
    return gateway_.Append(*std::move(proposal));
  }

  absl::Status Do(action::IntendPublication /*unused*/) {
    return gateway_.Append(DraftPublication(task_));
  }

  absl::Status Do(action::Publish /*unused*/) {
    ASSIGN_OR_RETURN(Draft result, Publish(gateway_, task_, signals_.stop));
    return gateway_.Append(std::move(result));
  }

  absl::Status Do(const action::Halt& halt) {
    Halt(halt.stop);
    return absl::OkStatus();
  }

  absl::Status Do(const action::Fail& fail) {
    ASSIGN_OR_RETURN(const std::string detail, task_.Blob(fail.detail));
    state_.failure = fail.message + detail;
    return absl::OkStatus();
  }

  absl::Status Do(action::Seal end) {
    Draft draft = OnHead(task_);
    v1::Seal& seal = *draft.commit().mutable_seal() = trail().NextSeal();
    seal.set_state(end.state);
    if (state_.failure && end.state == v1::TASK_STATE_FAILED)
      *seal.mutable_error() = draft.AddBlob(*state_.failure);
    RETURN_IF_ERROR(gateway_.Append(std::move(draft)));
    Count(kEnded, {{"state", NameOf(end.state)}});
    LogInfo("task ended",
            {{"task_id", task_.task_id()}, {"state", NameOf(end.state)}});
    return absl::OkStatus();
  }

  // Gives up what cannot be done, and keeps the work so far. Only a task that
  // has none fails.
  void Halt(const Stop& stop) {
    outage_start_.reset();
    const bool is_finishing = IsFinishing(trail());
    if (trail().empty() || trail().is_exec() || trail().proposal() != nullptr ||
        !(is_finishing || HasBegunWork(trail())) || ++stops_ > kMaxStops) {
      state_.failure = stop.message;
    } else if (trail().audit() != nullptr) {
      may_wait_to_propose_ = false;
    } else if (is_finishing && trail().open_step() != nullptr) {
      state_.patch_error = stop.message;
    } else {
      state_.stop = stop;
    }
  }

  // Once a task is stopped, the planner needs no model, and only it can give
  // the work a proposal. So the task waits for it with no deadline.
  absl::Status AfterPlanner(const absl::Status& status, bool is_stopped) {
    if (!is_stopped) return LimitOutage(status, v1::Gap::REASON_MODEL_FAILED);
    if (status.ok() && ++wrap_ups_ > kMaxStops)
      return Do(action::Fail{"the planner would not finish the task"});
    return status;
  }

  // Returns `status`, unless it continues an outage that has reached its limit.
  absl::Status LimitOutage(const absl::Status& status,
                           v1::Gap::Reason reason = v1::Gap::REASON_STOPPED) {
    // Waiting for capacity has no deadline, and does not reset the timer.
    if (absl::IsResourceExhausted(status)) return status;
    // Nor has an outage of the ledger, during which no service can work.
    absl::Status ledger = absl::IsUnavailable(status)
                              ? gateway_.Lease(task_.task_id()).status()
                              : status;
    if (!absl::IsUnavailable(status) || IsTransient(ledger)) {
      outage_start_.reset();
      return ledger;
    }
    const Clock::time_point now = gateway_.time.SteadyNow();
    if (!outage_start_) outage_start_ = now;
    const std::optional<Stop> stop = StopForOutage(
        now - *outage_start_, gateway_.settings.outage_limit, status.message());
    if (!stop) return status;
    Halt({reason, stop->message});
    return absl::OkStatus();
  }

  // A coding agent's step may take hours, and spend all the while.
  std::jthread WatchNightBudget(std::optional<Stop>& spent,
                                std::stop_source hang_up) const {
    return std::jthread([this, &spent, hang_up = std::move(hang_up)](
                            const std::stop_token& done) mutable {
      const Clock::time_point start = Clock::now();
      while (!spent && SleepFor(done, std::chrono::seconds(1))) {
        spent =
            CheckNightBudget(std::chrono::floor<Millis>(Clock::now() - start))
                .value_or(std::nullopt);
      }
      if (spent) hang_up.request_stop();
    });
  }

  // `running` is the time of a step that has no result yet.
  absl::StatusOr<std::optional<Stop>> CheckNightBudget(
      Millis running = {}) const {
    const absl::StatusOr<ConfigFile> config = LoadConfig(gateway_.settings);
    // The operator may fix a mistake in the file in a moment.
    if (!config.ok()) return Unavailable(config.status().message());
    const v1::Budget limit = ToBudget(config->budget().night());
    if (limit.ByteSizeLong() == 0) return std::nullopt;
    const Night night = NightAt(*config, gateway_.time.Now());
    v1::GetTalliesRequest request;
    v1::TimeRange& range = *request.add_ranges();
    range.set_from(Timestamp(night.start));
    range.set_until(Timestamp(night.next_start));
    ASSIGN_OR_RETURN(const auto found, gateway_.ledger.GetTallies(request));
    v1::Budget spent = found.tallies(0).spent();
    const absl::Duration tonight =
        std::min(absl::FromChrono(running), gateway_.time.Now() - night.start);
    spent.set_time_ms(spent.time_ms() + absl::ToInt64Milliseconds(tonight));
    return StopForNightBudget(limit, spent);
  }

  const Gateway& gateway_;
  TaskReader task_;
  const RunSignals& signals_;
  // Ends a wait, for either signal.
  std::stop_source wake_;

  RunState state_;
  v1::Chore chore_;
  Placement placement_;
  bool leased_ = false;
  bool finished_ = false;
  bool may_wait_to_propose_ = true;
  int stops_ = 0;
  int wrap_ups_ = 0;
  std::string waiting_;
  Backoff backoff_{kLongestPause};
  std::optional<Clock::time_point> outage_start_;
};

}  // namespace

void RunTask(const Gateway& gateway, const std::string& task_id,
             const RunSignals& signals) {
  Runner(gateway, task_id, signals).Run();
}

}  // namespace agentvault::gateway
