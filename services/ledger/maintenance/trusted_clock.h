#ifndef SERVICES_LEDGER_MAINTENANCE_TRUSTED_CLOCK_H_
#define SERVICES_LEDGER_MAINTENANCE_TRUSTED_CLOCK_H_

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "services/ledger/store/store.h"

namespace agentvault::ledger {

// The time to use for irreversible actions. It is never ahead of the wall
// clock, and follows a jump forward only after the jump has lasted for `hold`
// of running time. Downtime looks like such a jump. One thread at a time.
class TrustedClock {
 public:
  // Continues from the last Save or, if there was none, from the time of the
  // log's last commit.
  static absl::StatusOr<TrustedClock> Load(const Store& store,
                                           absl::Duration hold);

  // Takes a reading of the wall clock, `elapsed` after the one before.
  absl::Time Observe(absl::Time wall, absl::Duration elapsed);

  absl::Status Save(Store& store) const;

 private:
  TrustedClock(absl::Duration hold, absl::Time start)
      : hold_(hold), trusted_(start), candidate_(start) {}

  absl::Duration hold_;
  absl::Time trusted_;
  // The lowest reading of the last `held_`, brought forward to the present.
  absl::Time candidate_;
  absl::Duration held_;
};

}  // namespace agentvault::ledger

#endif  // SERVICES_LEDGER_MAINTENANCE_TRUSTED_CLOCK_H_
