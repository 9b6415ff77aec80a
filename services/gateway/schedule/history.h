// How far a schedule has got, by its runs in the ledger, any of which may have
// been signed while the clock was wrong.

#ifndef SERVICES_GATEWAY_SCHEDULE_HISTORY_H_
#define SERVICES_GATEWAY_SCHEDULE_HISTORY_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "lib/record/ledger_api.h"
#include "services/gateway/config/cron.h"

namespace agentvault::gateway {

// The schedule's latest runs, newest first.
absl::StatusOr<std::vector<Record>> ReadRuns(LedgerApi& ledger,
                                             const std::string& schedule,
                                             uint32_t count);

struct Correction {
  // Every time up to this one has been dealt with.
  absl::Time due;
  // What happened to the clock. Empty if nothing did.
  std::string why;
};

// Where the schedule goes on from: its latest run, unless the clock has jumped.
absl::StatusOr<Correction> CorrectForClock(LedgerApi& ledger,
                                           const v1::ScheduleRun& latest,
                                           const Cron& cron,
                                           const absl::TimeZone& zone,
                                           absl::Time now);

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_SCHEDULE_HISTORY_H_
