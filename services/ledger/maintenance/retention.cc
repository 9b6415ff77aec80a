#include "services/ledger/maintenance/retention.h"

#include <algorithm>
#include <utility>

#include "lib/base/log.h"
#include "services/ledger/maintenance/disk_space.h"

namespace agentvault::ledger {

Retention::Retention(Settings settings, Store& store, Eraser& eraser,
                     absl::Time now)
    : settings_(std::move(settings)), store_(store), eraser_(eraser) {
  // A clock that is wrong for less than this causes no early erasure.
  constexpr absl::Duration kMaxHold = absl::Hours(6);
  if (settings_.retention == Millis(0)) return;
  const absl::StatusOr<TrustedClock> clock = TrustedClock::Load(
      store, std::min(absl::FromChrono(settings_.retention), kMaxHold));
  if (!clock.ok()) {
    LogError("retention is disabled, because its saved time cannot be read",
             {{"error", clock.status().message()}});
    return;
  }
  clock_ = std::make_unique<TrustedClock>(*clock);
  Tick(now, absl::ZeroDuration());
}

void Retention::Tick(absl::Time now, absl::Duration elapsed) {
  trusted_unix_millis_ = absl::ToUnixMillis(clock_->Observe(now, elapsed));
}

Millis Retention::sweep_period() const {
  if (settings_.retention == Millis(0)) return std::chrono::hours(1);
  // Each sweep rewrites the files that hold blobs, so sweeps should be rare.
  return std::clamp<Millis>(settings_.retention / 4, std::chrono::seconds(1),
                            std::chrono::hours(6));
}

absl::Status Retention::Sweep(const std::stop_token& stop) {
  if (!has_clock()) return eraser_.Sweep(std::nullopt, stop);
  ReleaseReserveIfLow(settings_);
  return eraser_.Sweep(
      absl::FromUnixMillis(trusted_unix_millis_ - settings_.retention.count()),
      stop);
}

}  // namespace agentvault::ledger
