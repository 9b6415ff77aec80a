#include "services/gateway/schedule/timetable.h"

#include "lib/base/log.h"
#include "lib/base/status.h"
#include "services/gateway/config/config.h"
#include "services/gateway/config/cron.h"
#include "services/gateway/schedule/history.h"

namespace agentvault::gateway {
namespace {

// Sets the latest time that is due, and counts those before it as missed.
void CatchUp(const Cron& cron, const absl::TimeZone& zone, absl::Time first,
             absl::Time now, v1::ScheduleRun& run) {
  constexpr uint64_t kMostCounted = 100'000;
  absl::Time due = first;
  for (absl::Time next;
       run.missed() < kMostCounted && (next = cron.NextAfter(due, zone)) <= now;
       due = next) {
    run.set_missed(run.missed() + 1);
  }
  if (run.missed() > 0) run.set_first_missed(Timestamp(first));
  run.set_due(Timestamp(run.missed() == kMostCounted ? now : due));
}

}  // namespace

void Timetable::Start() {
  thread_ = std::jthread([this](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      Tick(absl::Now());
      // Short waits, since a sleeping laptop's steady clock stands still.
      std::unique_lock lock(mutex_);
      changed_.wait_for(lock, stop, std::chrono::seconds(2),
                        [this] { return !poked_.empty(); });
    }
  });
}

void Timetable::Poke(const std::string& schedule) {
  const std::scoped_lock lock(mutex_);
  poked_.insert(schedule);
  changed_.notify_one();
}

void Timetable::Tick(absl::Time now) {
  const Clock::time_point began = Clock::now();
  std::unique_lock lock(mutex_);
  const std::set<std::string> poked = std::exchange(poked_, {});
  lock.unlock();
  const absl::StatusOr<ConfigFile> config = LoadConfig(jobs_.gateway.settings);
  absl::Status problem = config.status();
  if (config.ok()) {
    for (const ConfigFile::Schedule& schedule : config->schedules()) {
      // After a slow run, a stale time would look like a clock that went back.
      const absl::Time then = now + absl::FromChrono(Clock::now() - began);
      problem.Update(Annotate(
          Advance(*config, schedule, then, poked.contains(schedule.name())),
          schedule.name()));
    }
  }
  if (std::exchange(last_problem_, problem) != problem && !problem.ok()) {
    LogWarning("a schedule is waiting", {{"reason", problem.message()}});
  }
}

absl::Status Timetable::Advance(const ConfigFile& config,
                                const ConfigFile::Schedule& schedule,
                                absl::Time now, bool poked) {
  const absl::TimeZone zone = ZoneOf(config, schedule);
  const std::string timing = HashId({schedule.cron(), "\n", zone.name()});
  Progress& progress = progress_[schedule.name()];
  if (progress.timing == timing && progress.checked <= now &&
      now < progress.next && !poked) {
    progress.checked = now;
    return absl::OkStatus();
  }
  // Should this fail, the next tick tries again, poke and all.
  const bool was_poked = poked || progress.poked;
  progress = {timing, now, absl::InfinitePast(), progress.failures, was_poked};

  // A poke's tasks are made once whoever makes them.
  if (!was_poked) {
    ASSIGN_OR_RETURN(const bool is_ours, jobs_.gateway.HasDuty(kScheduleDuty));
    if (!is_ours) return absl::OkStatus();
  }
  // Another gateway may have got further.
  ASSIGN_OR_RETURN(const Record latest, LatestRun(schedule, zone, timing, now));
  v1::ScheduleRun run;
  run.set_schedule(schedule.name());
  run.set_timing(timing);
  run.set_due(latest.commit.schedule_run().due());

  // One that only a webhook starts has no cron.
  const absl::StatusOr<Cron> cron = Cron::Parse(schedule.cron());
  ASSIGN_OR_RETURN(const absl::Time dealt_with, ParseTimestamp(run.due()));
  const absl::Time first =
      cron.ok() ? cron->NextAfter(dealt_with, zone) : absl::InfiniteFuture();
  if (first <= now) CatchUp(*cron, zone, first, now, run);
  if (first <= now || was_poked) {
    absl::Status done = jobs_.Do(config, schedule, latest.id, run);
    if (absl::IsUnavailable(done)) return done;
    // A laptop that has just woken has no network yet.
    if (!done.ok() && first < now - absl::Minutes(2) &&
        ++progress.failures < 4) {
      progress.next = now + absl::Seconds(20);
      return done;
    }
    run.set_outcome(done.ok() ? v1::ScheduleRun::OUTCOME_RAN
                              : v1::ScheduleRun::OUTCOME_FAILED);
    if (first <= now || !done.ok() || !run.tasks().empty())
      RETURN_IF_ERROR(Sign(run, done.message()));
  }
  progress = {timing, now, first <= now ? cron->NextAfter(now, zone) : first};
  return absl::OkStatus();
}

absl::StatusOr<Record> Timetable::LatestRun(
    const ConfigFile::Schedule& schedule, const absl::TimeZone& zone,
    const std::string& timing, absl::Time now) const {
  LedgerApi& ledger = jobs_.gateway.ledger;
  ASSIGN_OR_RETURN(std::vector<Record> runs,
                   ReadRuns(ledger, schedule.name(), 1));
  Correction start{now};
  if (!runs.empty() && runs[0].commit.schedule_run().timing() == timing) {
    const absl::StatusOr<Cron> cron = Cron::Parse(schedule.cron());
    if (!cron.ok()) return runs[0];
    ASSIGN_OR_RETURN(
        start, CorrectForClock(ledger, runs[0].commit.schedule_run(), *cron,
                               zone, now));
    if (start.why.empty()) return runs[0];
  }
  v1::ScheduleRun run;
  run.set_schedule(schedule.name());
  run.set_timing(timing);
  run.set_due(Timestamp(start.due));
  run.set_outcome(v1::ScheduleRun::OUTCOME_REGISTERED);
  RETURN_IF_ERROR(Sign(std::move(run), start.why));
  ASSIGN_OR_RETURN(runs, ReadRuns(ledger, schedule.name(), 1));
  if (runs.empty())
    return Unavailable("the ledger has no run of this schedule");
  return runs[0];
}

absl::Status Timetable::Sign(v1::ScheduleRun run,
                             absl::string_view error) const {
  Draft draft;
  if (!error.empty()) {
    LogWarning(run.outcome() == v1::ScheduleRun::OUTCOME_FAILED
                   ? "a scheduled run failed"
                   : "a schedule was corrected",
               {{"schedule", run.schedule()}, {"error", error}});
    *run.mutable_error() = draft.AddBlob(std::string(error));
  }
  *draft.commit().mutable_schedule_run() = std::move(run);
  return jobs_.gateway.Append(std::move(draft));
}

}  // namespace agentvault::gateway
