#ifndef SERVICES_GATEWAY_CONFIG_CRON_H_
#define SERVICES_GATEWAY_CONFIG_CRON_H_

#include <bitset>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace agentvault::gateway {

// Five fields, or a shorthand such as "@daily", read as Vixie cron reads them.
class Cron {
 public:
  static absl::StatusOr<Cron> Parse(const std::string& text);

  // A time that the clocks skip is due as they change, and one that they repeat
  // is due once, unless every hour is. The infinite future if none ever is.
  absl::Time NextAfter(absl::Time time, const absl::TimeZone& zone) const;

 private:
  using Field = std::bitset<64>;

  bool IsDueOn(absl::CivilDay day) const;

  Field minutes_;
  Field hours_;
  Field days_;
  Field months_;
  Field weekdays_;
  // Both the day and the weekday are given, so either will do.
  bool either_day_ = false;
};

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_CONFIG_CRON_H_
