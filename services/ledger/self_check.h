#ifndef SERVICES_LEDGER_SELF_CHECK_H_
#define SERVICES_LEDGER_SELF_CHECK_H_

#include <optional>
#include <stop_token>

#include "services/ledger/ledger.h"

namespace agentvault::ledger {

// The ledger's periodic verification of itself. Damage that it finds stops
// appends. One thread at a time. `ledger` must outlive it.
class SelfCheck {
 public:
  explicit SelfCheck(Ledger& ledger) : ledger_(ledger) {}

  // Fully verifies the commits added since the last run. On the first run, and
  // then once a day, it also rehashes all the others.
  absl::Status Run(Clock::time_point now, const std::stop_token& stop = {});

 private:
  absl::Status Check(Clock::time_point now, const std::stop_token& stop);
  absl::Status Verify(VerifyOptions options, const std::stop_token& stop);

  Ledger& ledger_;
  std::optional<CheckpointNote> checked_;
  std::optional<Clock::time_point> next_scrub_;
};

}  // namespace agentvault::ledger

#endif  // SERVICES_LEDGER_SELF_CHECK_H_
