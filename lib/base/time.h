#ifndef LIB_BASE_TIME_H_
#define LIB_BASE_TIME_H_

#include <chrono>
#include <stop_token>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"

namespace agentvault {

// Waits are measured on a clock that an operator or NTP cannot set.
using Clock = std::chrono::steady_clock;
using Millis = std::chrono::milliseconds;

// RFC 3339 in UTC, with milliseconds, so that times sort as text.
std::string Timestamp(absl::Time time);
std::string TimestampNow();

// Takes any RFC 3339 time.
absl::StatusOr<absl::Time> ParseTimestamp(absl::string_view text);

// Takes "90s", "1m30s", "500ms", "30d", or a bare number of seconds, from 1 ms
// to 100 years.
absl::StatusOr<Millis> ParseDuration(absl::string_view text);

// Returns false, at once, if a stop is requested.
bool SleepFor(const std::stop_token& stop, Millis duration);

// Waits that double, up to a ceiling.
class Backoff {
 public:
  explicit Backoff(Millis ceiling) : ceiling_(ceiling) {}

  // The next wait, for a caller that has its own way to sleep.
  Millis Next();
  // Returns false, at once, if a stop is requested.
  bool Wait(const std::stop_token& stop) { return SleepFor(stop, Next()); }

 private:
  Millis ceiling_;
  Millis next_{50};
};

}  // namespace agentvault

#endif  // LIB_BASE_TIME_H_
