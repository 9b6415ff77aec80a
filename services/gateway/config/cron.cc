#include "services/gateway/config/cron.h"

#include <algorithm>
#include <map>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "re2/re2.h"

namespace agentvault::gateway {
namespace {

struct Bounds {
  const char* name;
  int least;
  int most;
  // Of the values from `least` on, three letters each.
  absl::string_view words = "";
};

int ParseValue(const std::string& text, const Bounds& bounds) {
  int value = -1;
  if (absl::SimpleAtoi(text, &value)) return value;
  const size_t at = bounds.words.find(text);
  return text.size() == 3 && at != absl::string_view::npos && at % 3 == 0
             ? bounds.least + static_cast<int>(at / 3)
             : -1;
}

absl::StatusOr<std::bitset<64>> ParseField(const std::string& text,
                                           const Bounds& bounds) {
  static const LazyRE2 kItem = {
      R"((\*|\w{1,3})(?:-(\w{1,3}))?(?:/([1-9]\d?))?)"};
  std::bitset<64> field;
  for (const absl::string_view item : absl::StrSplit(text, ',')) {
    std::string from;
    std::string to;
    std::string every;
    const bool fits =
        RE2::FullMatch(std::string(item), *kItem, &from, &to, &every);
    const int first = from == "*" ? bounds.least : ParseValue(from, bounds);
    int last = from == "*" || !every.empty() ? bounds.most : first;
    if (!to.empty()) last = ParseValue(to, bounds);
    // Sunday ends a range as 7.
    if (bounds.most == 7 && to == "sun" && first > 0) last = 7;
    if (!fits || first < bounds.least || last > bounds.most || last < first) {
      return Invalid("'", OneLine(item), "' is not ", bounds.name, " from ",
                     bounds.least, " to ", bounds.most);
    }
    const int step = every.empty() ? 1 : ParseValue(every, bounds);
    for (int value = first; value <= last; value += step) field.set(value);
  }
  return field;
}

}  // namespace

absl::StatusOr<Cron> Cron::Parse(const std::string& text) {
  static const std::map<std::string, std::string> kShort = {
      {"@hourly", "0 * * * *"},
      {"@daily", "0 0 * * *"},
      {"@weekly", "0 0 * * 0"},
      {"@monthly", "0 0 1 * *"},
      {"@yearly", "0 0 1 1 *"}};
  const std::string plain =
      absl::AsciiStrToLower(absl::StripAsciiWhitespace(text));
  const std::vector<std::string> fields =
      absl::StrSplit(kShort.contains(plain) ? kShort.at(plain) : plain,
                     absl::ByAnyChar(" \t"), absl::SkipEmpty());
  if (fields.size() != 5) {
    return Invalid(
        "expected MINUTE HOUR DAY MONTH WEEKDAY, such as \"30 2 * * *\"");
  }
  Cron cron;
  ASSIGN_OR_RETURN(cron.minutes_, ParseField(fields[0], {"a minute", 0, 59}));
  ASSIGN_OR_RETURN(cron.hours_, ParseField(fields[1], {"an hour", 0, 23}));
  ASSIGN_OR_RETURN(cron.days_, ParseField(fields[2], {"a day", 1, 31}));
  ASSIGN_OR_RETURN(
      cron.months_,
      ParseField(fields[3],
                 {"a month", 1, 12, "janfebmaraprmayjunjulaugsepoctnovdec"}));
  ASSIGN_OR_RETURN(
      cron.weekdays_,
      ParseField(fields[4], {"a weekday", 0, 7, "sunmontuewedthufrisat"}));
  if (cron.weekdays_[0]) cron.weekdays_.set(7);
  cron.either_day_ = !fields[2].starts_with('*') && !fields[4].starts_with('*');
  if (cron.NextAfter(absl::UnixEpoch(), absl::UTCTimeZone()) ==
      absl::InfiniteFuture()) {
    return Invalid("the expression matches no date that exists");
  }
  return cron;
}

bool Cron::IsDueOn(absl::CivilDay day) const {
  const bool by_date = days_[day.day()];
  const bool by_weekday =
      weekdays_[static_cast<int>(absl::GetWeekday(day)) + 1];
  return months_[day.month()] &&
         (either_day_ ? by_date || by_weekday : by_date && by_weekday);
}

absl::Time Cron::NextAfter(absl::Time time, const absl::TimeZone& zone) const {
  // A 29th of February can be eight years off.
  constexpr int kMostHours = 9 * 366 * 24;
  absl::Time next = absl::InfiniteFuture();
  // It looks a little to each side, since clocks go back.
  absl::CivilHour hour = absl::ToCivilHour(time, zone) - 2;
  for (absl::CivilHour last = hour + kMostHours; hour < last; ++hour) {
    if (!hours_[hour.hour()] || !IsDueOn(absl::CivilDay(hour))) continue;
    for (int minute = 0; minute < 60; ++minute) {
      if (!minutes_[minute]) continue;
      const absl::TimeZone::TimeInfo at =
          zone.At(absl::CivilMinute(hour) + minute);
      absl::Time due =
          at.kind == absl::TimeZone::TimeInfo::SKIPPED ? at.trans : at.pre;
      if (due <= time && at.kind == absl::TimeZone::TimeInfo::REPEATED &&
          hours_.count() == 24)
        due = at.post;
      if (due > time) next = std::min(next, due);
    }
    if (next != absl::InfiniteFuture()) last = std::min(last, hour + 2);
  }
  return next;
}

}  // namespace agentvault::gateway
