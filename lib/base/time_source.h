#ifndef LIB_BASE_TIME_SOURCE_H_
#define LIB_BASE_TIME_SOURCE_H_

#include <stop_token>

#include "absl/time/clock.h"
#include "lib/base/time.h"

namespace agentvault {

// The clocks, and waiting on them. A test overrides these so that an hour's
// wait takes no time. Thread-safe.
class TimeSource {
 public:
  static TimeSource& Real() {
    static TimeSource real;
    return real;
  }
  virtual ~TimeSource() = default;

  virtual absl::Time Now() const { return absl::Now(); }
  virtual Clock::time_point SteadyNow() const { return Clock::now(); }
  // Returns false, at once, if a stop is requested.
  virtual bool Sleep(const std::stop_token& stop, Millis duration) {
    return SleepFor(stop, duration);
  }
};

}  // namespace agentvault

#endif  // LIB_BASE_TIME_SOURCE_H_
