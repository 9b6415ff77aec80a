#ifndef SERVICES_LEDGER_UPKEEP_H_
#define SERVICES_LEDGER_UPKEEP_H_

#include <atomic>
#include <cstdint>
#include <optional>
#include <stop_token>
#include <thread>
#include <vector>

#include "services/ledger/care/trusted_clock.h"
#include "services/ledger/ledger.h"

namespace agentvault::ledger {

// Runs what goes by the clock, until it is destroyed: witnesses, retention, the
// checkpoint that is kept outside the store, recovery from a failed write,
// provenance.log, and the ledger's check of itself.
class Upkeep {
 public:
  // `ledger` must outlive it.
  explicit Upkeep(Ledger& ledger);

 private:
  // Verifies what is new in full. Once a day, it also rehashes all the rest.
  absl::Status CheckItself(const std::stop_token& stop);
  absl::Status Check(VerifyOptions options, const std::stop_token& stop);
  void StartRetention();
  void KeepTime(const std::stop_token& stop, TrustedClock clock);

  Ledger& ledger_;
  // In POSIX milliseconds.
  std::atomic<int64_t> trusted_time_ = 0;
  std::optional<CheckpointNote> checked_;
  Clock::time_point scrub_at_;
  std::vector<std::jthread> threads_;  // Last, so that they stop first.
};

// `ledger` is null if the store is too damaged to open.
void ReportMetrics(const Settings& settings, const Ledger* ledger);

}  // namespace agentvault::ledger

#endif  // SERVICES_LEDGER_UPKEEP_H_
