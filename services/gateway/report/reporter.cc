#include "services/gateway/report/reporter.h"

#include <algorithm>
#include <ranges>

#include "lib/access/ownership.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/metrics/metrics.h"
#include "lib/task/task_view.h"
#include "services/gateway/config/config.h"

namespace agentvault::gateway {
namespace {

constexpr Metric kNightBlocks = {
    "night_blocks", "Blocks recorded in each of the last nights, by class."};
constexpr int kNights = 14;
constexpr uint32_t kQueueShown = 20;

v1::TimeRange Between(absl::Time from, absl::Time until) {
  v1::TimeRange range;
  range.set_from(Timestamp(from));
  range.set_until(Timestamp(until));
  return range;
}

using Tallier = std::function<absl::StatusOr<v1::GetTalliesResponse>(
    const v1::GetTalliesRequest&)>;

absl::Status AddTallies(const Tallier& tally, const ConfigFile& config,
                        const Night& night, v1::Report& report) {
  v1::GetTalliesRequest request;
  request.add_ranges();
  *request.add_ranges() = Between(night.start, night.end);
  *request.add_ranges() = Between(night.end, night.next_start);
  for (int ago = kNights - 1; ago >= 0; --ago) {
    const Night earlier = NightAt(config, night.start, ago);
    *request.add_ranges() = Between(earlier.start, earlier.next_start);
    report.add_nights()->set_date(
        absl::FormatTime("%Y-%m-%d", earlier.start, ZoneOf(config)));
  }
  ASSIGN_OR_RETURN(v1::GetTalliesResponse found, tally(request));
  if (found.tallies_size() != request.ranges_size())
    return absl::InternalError("the ledger left out some tallies");
  report.set_awaiting((*found.mutable_tallies(0)->mutable_tasks())[NameOf(
      v1::TASK_STATE_AWAITING_APPROVAL)]);
  *report.mutable_night() = found.tallies(1);
  *report.mutable_day() = found.tallies(2);
  for (int i = 0; i < kNights; ++i)
    *report.mutable_nights(i)->mutable_tally() = found.tallies(3 + i);
  return absl::OkStatus();
}

void AddMissed(const std::string& schedule, const std::string& due,
               uint64_t count, const std::string& reason, v1::Report& report) {
  auto& all = *report.mutable_missed();
  const auto same =
      std::ranges::find_if(all, [&](const v1::Report::Missed& missed) {
        return missed.schedule() == schedule && missed.reason() == reason;
      });
  v1::Report::Missed& missed = same == all.end() ? *all.Add() : *same;
  if (missed.count() == 0) missed.set_due(due);
  missed.set_schedule(schedule);
  missed.set_reason(reason);
  missed.set_count(missed.count() + count);
}

// A clock that ran ahead missed nothing: it skipped times that had not come.
// Its run is due in the future, or later runs have gone back behind it.
absl::StatusOr<std::vector<Record>> ReadRunsFrom(RemoteLedger& ledger,
                                                 const std::string& schedule,
                                                 uint64_t position) {
  std::vector<Record> runs;
  const auto keep = [&runs](Record record) {
    runs.push_back(std::move(record));
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(ReadTopic(ledger, "schedule/" + schedule, keep, position));
  std::string reached = Timestamp(absl::Now() + absl::Minutes(5));
  for (Record& record : std::views::reverse(runs)) {
    v1::ScheduleRun& run = *record.commit.mutable_schedule_run();
    if (run.due() > reached) run.clear_missed();
    if (run.outcome() != v1::ScheduleRun::OUTCOME_REGISTERED)
      reached = std::min(reached, run.due());
  }
  return runs;
}

// A run that was missed is known only once a gateway is back, which may be in a
// later night.
absl::Status AddMissedRuns(RemoteLedger& ledger, const ConfigFile& config,
                           const v1::TimeRange& time, v1::Report& report) {
  ASSIGN_OR_RETURN(const v1::Range range, ledger.FindRange(time));
  const auto visit = [&](const Record& record) {
    const v1::ScheduleRun& run = record.commit.schedule_run();
    if (record.commit.time() < time.from()) return absl::OkStatus();
    if (run.missed() > 0 && run.first_missed() < time.until()) {
      AddMissed(run.schedule(), run.first_missed(), run.missed(),
                "the gateway was not running; one run made up for it", report);
    }
    if (run.has_error() && record.commit.time() < time.until()) {
      ASSIGN_OR_RETURN(const std::string why,
                       ReadBlob(ledger, "", run.error()));
      AddMissed(run.schedule(), record.commit.time(), 1, ToUtf8(why), report);
    }
    return absl::OkStatus();
  };
  for (const ConfigFile::Schedule& schedule : config.schedules()) {
    ASSIGN_OR_RETURN(const std::vector<Record> runs,
                     ReadRunsFrom(ledger, schedule.name(), range.start()));
    for (const Record& run : runs) RETURN_IF_ERROR(visit(run));
  }
  return absl::OkStatus();
}

absl::Status AddDropFaults(RemoteLedger& ledger, const v1::TimeRange& time,
                           v1::Report& report) {
  v1::ListCommitsRequest request;
  ASSIGN_OR_RETURN(const v1::Range range, ledger.FindRange(time));
  request.set_topic("drop_faults");
  request.set_start_position(range.start());
  request.set_end_position(range.end());
  request.set_page_size(20);
  ASSIGN_OR_RETURN(const auto page, ledger.ListCommits(request));
  for (const v1::LogEntry& entry : page.entries()) {
    ASSIGN_OR_RETURN(const Record record, DecodeCommit(entry.commit(), 0));
    if (record.commit.time() < time.from() ||
        record.commit.time() >= time.until())
      continue;
    const v1::DropEvent::Fault& fault = record.commit.drop_event().fault();
    ASSIGN_OR_RETURN(const std::string detail,
                     ReadBlob(ledger, "", fault.detail()));
    report.add_drop_faults(
        absl::StrCat(NameOf(fault.kind()), ": ", ToUtf8(detail)));
  }
  return absl::OkStatus();
}

absl::Status AddQueue(RemoteLedger& ledger, const std::string& submitter,
                      v1::Report& report) {
  v1::ListTaskEntriesRequest request;
  if (!submitter.empty()) request.set_subject(SubmitterSubject(submitter));
  request.set_state(v1::TASK_STATE_AWAITING_APPROVAL);
  request.set_page_size(kQueueShown);
  ASSIGN_OR_RETURN(const auto page, ledger.ListTaskEntries(request));
  for (const v1::TaskEntry& entry : page.tasks()) {
    TaskReader task(ledger, entry.task_id());
    RETURN_IF_ERROR(task.Refresh());
    v1::Task& view = *report.add_queue();
    ASSIGN_OR_RETURN(view, ViewTask(task));
    MakeBrief(view);
  }
  return absl::OkStatus();
}

// Whether the night's commits verify, with nothing about other submitters'
// tasks.
v1::Verdict OwnShareOf(const v1::Verdict& night, uint64_t commits) {
  v1::Verdict own;
  own.set_ok(night.ok());
  own.set_commits(commits);
  own.set_checkpoint(night.checkpoint());
  own.set_root_key(night.root_key());
  *own.mutable_caveats() = night.caveats();
  if (!night.ok()) {
    own.mutable_fault()->set_kind(night.fault().kind());
    own.mutable_fault()->set_reason(
        "verify with an auditor's token to see the details");
  }
  return own;
}

}  // namespace

absl::StatusOr<v1::Report> Reporter::Make(const v1::GetReportRequest& request,
                                          const std::string& submitter) {
  if (request.nights_ago() > 3650)
    return Invalid("nights_ago: may be at most 3650");
  ASSIGN_OR_RETURN(const ConfigFile config, LoadConfig(gateway_.settings));
  const absl::TimeZone zone = ZoneOf(config);
  const Night night =
      NightAt(config, absl::Now(), static_cast<int>(request.nights_ago()));
  const v1::TimeRange whole = Between(night.start, night.next_start);

  v1::Report report;
  report.mutable_time()->set_from(
      absl::FormatTime(absl::RFC3339_sec, night.start, zone));
  report.mutable_time()->set_until(
      absl::FormatTime(absl::RFC3339_sec, night.end, zone));
  report.set_zone(config.night().zone() == "local"
                      ? absl::FormatTime("%Z", night.start, zone)
                      : config.night().zone());
  *report.mutable_budget() = ToBudget(config.budget().night());
  if (submitter.empty()) {
    RETURN_IF_ERROR(AddMissedRuns(gateway_.ledger, config, whole, report));
    RETURN_IF_ERROR(AddDropFaults(gateway_.ledger, whole, report));
  }
  const Tallier tally = [&](const v1::GetTalliesRequest& ranges) {
    return submitter.empty() ? gateway_.ledger.GetTallies(ranges)
                             : own_tallies_.Get(submitter, ranges);
  };
  RETURN_IF_ERROR(AddTallies(tally, config, night, report));
  RETURN_IF_ERROR(AddQueue(gateway_.ledger, submitter, report));
  RETURN_IF_ERROR(shortfalls_.AddTo(report, gateway_.ledger, whole, submitter));
  if (request.verify()) {
    ASSIGN_OR_RETURN(*report.mutable_verdict(), Verify(whole));
  }
  if (request.verify() && !submitter.empty()) {
    ASSIGN_OR_RETURN(const uint64_t commits,
                     own_tallies_.CountCommits(submitter, whole));
    *report.mutable_verdict() = OwnShareOf(report.verdict(), commits);
  }
  return report;
}

absl::Status Reporter::ReportMetrics() const {
  ASSIGN_OR_RETURN(const ConfigFile config, LoadConfig(gateway_.settings));
  v1::Report report;
  RETURN_IF_ERROR(
      AddTallies(std::bind_front(&RemoteLedger::GetTallies, &gateway_.ledger),
                 config, NightAt(config, absl::Now()), report));
  int ago = kNights;
  for (auto& night : *report.mutable_nights()) {
    const std::string label = absl::StrCat(absl::Dec(--ago, absl::kZeroPad2));
    auto& blocks = *night.mutable_tally()->mutable_blocks();
    for (int kind = 1; kind <= v1::BlockClass_MAX; ++kind) {
      const std::string name = NameOf(static_cast<v1::BlockClass>(kind));
      SetGauge(kNightBlocks, static_cast<double>(blocks[name]),
               {{"nights_ago", label}, {"class", name}});
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::Verdict> Reporter::Verify(const v1::TimeRange& time) {
  const std::scoped_lock lock(mutex_);
  ASSIGN_OR_RETURN(const v1::Range range, gateway_.ledger.FindRange(time));
  const std::string what = absl::StrCat(range.start(), "-", range.end());
  if (what == checked_ && Clock::now() - checked_at_ < std::chrono::minutes(1))
    return verdict_;
  // A night that is not over has no end to reach past.
  v1::TimeRange so_far = time;
  if (time.until() > TimestampNow()) so_far.clear_until();
  absl::StatusOr<v1::Verdict> verdict = gateway_.Verify("", so_far);
  // A commit that comes in between the verifier's first two calls makes it ask
  // for another try.
  for (int tries = 1; tries < 10 && absl::IsUnavailable(verdict.status());
       ++tries)
    verdict = gateway_.Verify("", so_far);
  ASSIGN_OR_RETURN(verdict_, std::move(verdict));
  checked_ = what;
  checked_at_ = Clock::now();
  return verdict_;
}

}  // namespace agentvault::gateway
