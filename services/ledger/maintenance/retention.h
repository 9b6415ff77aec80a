#ifndef SERVICES_LEDGER_MAINTENANCE_RETENTION_H_
#define SERVICES_LEDGER_MAINTENANCE_RETENTION_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <stop_token>

#include "absl/time/time.h"
#include "lib/config/settings.h"
#include "services/ledger/maintenance/eraser.h"
#include "services/ledger/maintenance/trusted_clock.h"

namespace agentvault::ledger {

// Applies AGENT_VAULT_RETENTION, by the time of a TrustedClock. One thread may
// call Sweep while another calls Tick and SaveClock. `store` and `eraser` must
// outlive it.
class Retention {
 public:
  Retention(Settings settings, Store& store, Eraser& eraser, absl::Time now);

  // False if no retention is set, or if the saved time could not be read. Then
  // Sweep erases nothing new, and Tick and SaveClock must not be called.
  bool has_clock() const { return clock_ != nullptr; }

  // Takes a reading of the wall clock, `elapsed` after the previous one.
  void Tick(absl::Time now, absl::Duration elapsed);
  absl::Status SaveClock() const { return clock_->Save(store_); }

  Millis sweep_period() const;
  // Erases the tasks that ended too long ago, and completes interrupted
  // erasures.
  absl::Status Sweep(const std::stop_token& stop = {});

 private:
  const Settings settings_;
  Store& store_;
  Eraser& eraser_;
  std::unique_ptr<TrustedClock> clock_;
  std::atomic<int64_t> trusted_unix_millis_ = 0;
};

}  // namespace agentvault::ledger

#endif  // SERVICES_LEDGER_MAINTENANCE_RETENTION_H_
