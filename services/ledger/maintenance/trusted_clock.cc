#include "services/ledger/maintenance/trusted_clock.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "lib/base/status.h"
#include "lib/base/time.h"
#include "services/ledger/store/indexer.h"
#include "services/ledger/store/schema.h"

namespace agentvault::ledger {

absl::StatusOr<TrustedClock> TrustedClock::Load(const Store& store,
                                                absl::Duration hold) {
  const absl::StatusOr<std::string> saved = store.Get(schema::TrustedTime());
  if (absl::IsNotFound(saved.status())) {
    const Reader reader(store);
    ASSIGN_OR_RETURN(const Checkpoint checkpoint, reader.ReadCheckpoint());
    ASSIGN_OR_RETURN(const auto entry, reader.EntryAt(checkpoint.size - 1));
    ASSIGN_OR_RETURN(const Record last, DecodeStored(entry));
    ASSIGN_OR_RETURN(const absl::Time time, ParseTimestamp(last.commit.time()));
    return TrustedClock(hold, time);
  }
  RETURN_IF_ERROR(saved.status());
  std::vector<std::string> parts = absl::StrSplit(*saved, ' ');
  parts.resize(3);
  // An unreadable value only delays erasure.
  TrustedClock clock(hold,
                     ParseTimestamp(parts[0]).value_or(absl::UnixEpoch()));
  clock.candidate_ = ParseTimestamp(parts[1]).value_or(clock.trusted_);
  absl::ParseDuration(parts[2], &clock.held_);
  return clock;
}

absl::Time TrustedClock::Observe(absl::Time wall, absl::Duration elapsed) {
  // Readings come each second, so more means that the steady clock jumped too.
  elapsed = std::clamp(elapsed, absl::ZeroDuration(), absl::Seconds(5));
  trusted_ = std::min(trusted_ + elapsed, wall);
  candidate_ = std::min(candidate_ + elapsed, wall);
  held_ += elapsed;
  if (held_ >= hold_) {
    trusted_ = candidate_;
    candidate_ = wall;
    held_ = absl::ZeroDuration();
  }
  return trusted_;
}

absl::Status TrustedClock::Save(Store& store) const {
  return store.Write(
      {{schema::TrustedTime(),
        absl::StrCat(Timestamp(trusted_), " ", Timestamp(candidate_), " ",
                     absl::FormatDuration(held_))}},
      Durability::kBuffered);
}

}  // namespace agentvault::ledger
