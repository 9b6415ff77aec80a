#include "lib/base/time.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "lib/base/status.h"
#include "lib/base/text.h"

namespace agentvault {

std::string Timestamp(absl::Time time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", time, absl::UTCTimeZone());
}

std::string TimestampNow() { return Timestamp(absl::Now()); }

absl::StatusOr<absl::Time> ParseTimestamp(absl::string_view text) {
  absl::Time time;
  if (!absl::ParseTime(absl::RFC3339_full, text, &time, nullptr) ||
      time == absl::InfiniteFuture() || time == absl::InfinitePast()) {
    return Invalid("'", OneLine(text), "' is not a time such as ",
                   "2026-01-31T22:00:00Z");
  }
  return time;
}

absl::StatusOr<Millis> ParseDuration(absl::string_view text) {
  absl::Duration duration;
  if (int days = 0; absl::EndsWith(text, "d") &&
                    absl::SimpleAtoi(absl::StripSuffix(text, "d"), &days)) {
    duration = absl::Hours(24) * days;
  } else if (!absl::ParseDuration(text, &duration)) {
    absl::ParseDuration(absl::StrCat(text, "s"), &duration);
  }
  if (duration < absl::Milliseconds(1) || duration > absl::Hours(24 * 36500)) {
    return Invalid("'", OneLine(text),
                   "' is not a duration such as 90s, 5m or 30d");
  }
  return absl::ToChronoMilliseconds(duration);
}

bool SleepFor(const std::stop_token& stop, Millis duration) {
  std::mutex mutex;
  std::condition_variable_any never;
  std::unique_lock lock(mutex);
  never.wait_for(lock, stop, duration, [] { return false; });
  return !stop.stop_requested();
}

Millis Backoff::Next() {
  const Millis wait = std::min(next_, ceiling_);
  next_ = wait * 2;
  return wait;
}

}  // namespace agentvault
