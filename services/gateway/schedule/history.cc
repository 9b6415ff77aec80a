#include "services/gateway/schedule/history.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "lib/base/status.h"
#include "lib/base/time.h"

namespace agentvault::gateway {
namespace {

// Gateways' clocks differ, and a tick may be late.
constexpr absl::Duration kSkew = absl::Minutes(2);
// As in Vixie cron, a smaller step back repeats no run.
constexpr absl::Duration kSmallStep = absl::Hours(3);
constexpr uint32_t kRunsRemembered = 200;

// The latest time, up to `now`, that any recent run has dealt with.
absl::StatusOr<std::optional<absl::Time>> LatestDueBy(
    LedgerApi& ledger, const v1::ScheduleRun& latest, absl::Time now) {
  ASSIGN_OR_RETURN(const std::vector<Record> runs,
                   ReadRuns(ledger, latest.schedule(), kRunsRemembered));
  std::optional<absl::Time> best;
  absl::Time earliest_since = absl::InfiniteFuture();
  for (const Record& record : runs) {
    const v1::ScheduleRun& run = record.commit.schedule_run();
    if (run.timing() != latest.timing()) break;
    ASSIGN_OR_RETURN(const absl::Time due, ParseTimestamp(run.due()));
    // A leap that later runs went back behind was a wrong clock's.
    const bool was_undone = run.missed() > 0 && due > earliest_since;
    if (due <= now && !was_undone) best = std::max(best.value_or(due), due);
    if (run.outcome() != v1::ScheduleRun::OUTCOME_REGISTERED)
      earliest_since = std::min(earliest_since, due);
  }
  return best;
}

}  // namespace

absl::StatusOr<std::vector<Record>> ReadRuns(LedgerApi& ledger,
                                             const std::string& schedule,
                                             uint32_t count) {
  v1::ListCommitsRequest request;
  request.set_topic("schedule/" + schedule);
  request.set_newest_first(true);
  request.set_page_size(count);
  ASSIGN_OR_RETURN(const auto page, ledger.ListCommits(request));
  std::vector<Record> runs;
  for (const v1::LogEntry& entry : page.entries()) {
    ASSIGN_OR_RETURN(Record run,
                     DecodeCommit(entry.commit(), entry.position()));
    runs.push_back(std::move(run));
  }
  return runs;
}

absl::StatusOr<Correction> CorrectForClock(LedgerApi& ledger,
                                           const v1::ScheduleRun& latest,
                                           const Cron& cron,
                                           const absl::TimeZone& zone,
                                           absl::Time now) {
  ASSIGN_OR_RETURN(const absl::Time due, ParseTimestamp(latest.due()));
  // Waiting is right only if it skips nothing but the run that was just made.
  const bool went_back = due > now + kSmallStep ||
                         (due > now + kSkew && cron.NextAfter(now, zone) < due);
  const bool is_late = cron.NextAfter(due, zone) < now - kSkew;
  if (!went_back && !is_late) return Correction{due};

  ASSIGN_OR_RETURN(const std::optional<absl::Time> known,
                   LatestDueBy(ledger, latest, now));
  if (went_back) {
    return Correction{
        known.value_or(now),
        absl::StrCat("the clock went back: it had passed ", latest.due(),
                     ", and then read ", Timestamp(now),
                     "; the schedule continues from there")};
  }
  const absl::Time reached = known.value_or(due);
  if (reached <= due) return Correction{due};
  return Correction{
      reached, absl::StrCat("the clock had gone back to about ", latest.due(),
                            ", and then read ", Timestamp(now),
                            "; the schedule continues from its run of ",
                            Timestamp(reached))};
}

}  // namespace agentvault::gateway
