// The parsers of what an operator writes: .env files, cron lines and durations.

#include <array>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "gtest/gtest.h"
#include "lib/base/subprocess.h"
#include "lib/base/time.h"
#include "lib/config/dotenv.h"
#include "services/gateway/config/cron.h"
#include "tests/support/must.h"
#include "tests/support/random.h"

namespace agentvault::testing {
namespace {

TEST(DotenvProperties, AnyValueCanBeWrittenInAnyLayout) {
  ForEachSeed(300, [](Random& random) {
    Environment expected;
    std::string file = random.OneOf({"", "\ufeff"});
    for (int left = random.Between(1, 5); left > 0; --left) {
      const std::string name =
          random.OneOf({"A", "b_1", "AGENT_VAULT_HOME", "export"});
      const std::string word =
          random.Text({"a", "é", "=", "x#", "/", "x y", "\\", "$1"}, 5);
      const std::string text =
          random.Text({"a", " #", "\n", "\"", "\\", "\t", "B=1"}, 5);
      const std::vector<std::pair<std::string, std::string>> spellings = {
          {word, word},
          {"~/${A}" + text, "'~/${A}" + text + "'"},
          {text + "'",
           "\"" + absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"\"", "\\\""}}) +
               "'\""}};
      const auto& [value, written] = random.Pick(spellings);
      expected[name] = value;
      file += random.Text({"\n", " ", "# it's = \"a comment\n", "DEBUG\n"}, 2);
      file += random.OneOf({"", "export "}) + name;
      file += random.OneOf({"=", " = ", "=\t"}) + written;
      file += random.OneOf({"\n", " \n", " # it's a comment\n"});
    }
    absl::StrReplaceAll({{"\n", random.OneOf({"\n", "\r\n"})}}, &file);
    EXPECT_EQ(ParseDotenv(file, {}).value_or(Environment()), expected) << file;
  });
}

TEST(DotenvProperties, QuotesAndReferencesMeanWhatTheyDoInBash) {
  ForEachSeed(3, [](Random& random) {
    const std::vector<std::string> pieces = {"a",
                                             "/",
                                             "é",
                                             ":",
                                             "${SET}",
                                             "$SET/",
                                             "${BLANK}",
                                             "${UNSET}",
                                             "${V0}",
                                             "${SET:-x}",
                                             "${BLANK:-x}",
                                             "${BLANK-x}",
                                             "${UNSET-x}",
                                             "${UNSET:-$SET/x}",
                                             "${UNSET:-${SET}}"};
    std::string file;
    std::string print = "printf '%s\\0'";
    for (int i = 0; i < 100; ++i) {
      const std::string word = random.Text(pieces, 4);
      const std::string more =
          random.Text({" ", "#", "\\\"", "\\\\", "\n", "x"}, 3);
      absl::StrAppend(
          &file, "V", i, "=",
          random.OneOf({word, "~/" + word, absl::StrCat("'", word, more, "'"),
                        absl::StrCat("\"", word, more, "\"")}),
          "\n");
      absl::StrAppend(&print, " \"$V", i, "\"");
    }
    const std::vector<std::string> expected =
        absl::StrSplit(Must(agentvault::Run(
                           {.arguments = {"bash", "--norc", "-c", file + print},
                            .environment = {"HOME=/h", "SET=s t", "BLANK="}})),
                       '\0');
    const Environment parsed = Must(
        ParseDotenv(file, {{"HOME", "/h"}, {"SET", "s t"}, {"BLANK", ""}}));
    for (int i = 0; i < 100; ++i) {
      ASSERT_EQ(parsed.at(absl::StrCat("V", i)), expected.at(i))
          << "V" << i << " in\n"
          << file;
    }
  });
}

// A cron field's text, generated together with the values that it stands for.
struct CronField {
  CronField(Random& random, int least, int most,
            const std::vector<std::string>& names = {}) {
    const auto spell = [&](int value) {
      const size_t index = value - least;
      return index < names.size() && random.OneIn(2) ? names[index]
                                                     : absl::StrCat(value);
    };
    for (int items = random.OneIn(3) ? 3 : 1; items > 0; --items) {
      const bool is_star = random.OneIn(3);
      const int first = is_star ? least : random.Between(least, most);
      const int last = is_star ? most : random.Between(first, most);
      const int step =
          last > first && random.OneIn(2) ? random.Between(2, 12) : 1;
      if (!text.empty()) text += ",";
      text += is_star ? "*" : spell(first);
      if (!is_star && last > first) text += "-" + spell(last);
      if (step > 1) absl::StrAppend(&text, "/", step);
      for (int value = first; value <= last; value += step)
        values.insert(value);
    }
  }

  std::string text;
  std::set<int> values;
};

// Tries each day in turn, by the rules of crontab(5).
absl::Time NextBySearch(const std::array<CronField, 5>& fields,
                        absl::Time after, absl::TimeZone zone) {
  const auto& [minutes, hours, days, months, weekdays] = fields;
  const absl::CivilDay a_sunday(1970, 1, 4);
  for (absl::CivilDay day = absl::ToCivilDay(after, zone); day.year() < 2100;
       ++day) {
    const int weekday = static_cast<int>((day - a_sunday) % 7);
    const bool by_weekday = weekdays.values.contains(weekday) ||
                            weekdays.values.contains(weekday + 7);
    const bool by_date = days.values.contains(day.day());
    const bool needs_both = days.text[0] == '*' || weekdays.text[0] == '*';
    if (!months.values.contains(day.month()) ||
        !(needs_both ? by_date && by_weekday : by_date || by_weekday))
      continue;
    for (const int hour : hours.values) {
      for (const int minute : minutes.values) {
        const absl::Time due = absl::FromCivil(
            absl::CivilMinute(day) + (hour * 60 + minute), zone);
        if (due > after) return due;
      }
    }
  }
  return absl::InfiniteFuture();
}

TEST(CronProperties, TheNextTimeIsTheOneThatASearchFinds) {
  ForEachSeed(200, [](Random& random) {
    const std::array<CronField, 5> fields = {
        CronField(random, 0, 59), CronField(random, 0, 23),
        CronField(random, 1, 31),
        CronField(random, 1, 12,
                  absl::StrSplit(
                      "jan Feb MAR apr may jun jul aug sep oct nov dec", ' ')),
        CronField(random, 0, 7,
                  absl::StrSplit("sun Mon TUE wed thu fri sat", ' '))};
    std::string line;
    for (const CronField& field : fields)
      line += field.text + random.OneOf({" ", "\t", "  "});
    const absl::TimeZone zone =
        absl::FixedTimeZone(random.Between(-48, 56) * 900);
    absl::Time time =
        absl::FromUnixSeconds(random.Between(1'700'000'000, 2'000'000'000));
    const absl::StatusOr<gateway::Cron> cron = gateway::Cron::Parse(line);
    ASSERT_EQ(cron.ok(),
              NextBySearch(fields, time, zone) != absl::InfiniteFuture())
        << line;
    for (int run = 0; cron.ok() && run < 3; ++run) {
      const absl::Time next = NextBySearch(fields, time, zone);
      ASSERT_EQ(cron->NextAfter(time, zone), next) << line << " after " << time;
      time = next;
    }
  });
}

TEST(TimeProperties, ADurationIsTheSumOfItsParts) {
  ForEachSeed(200, [](Random& random) {
    const int hours = random.Between(1, 9999);
    const int minutes = random.Between(0, 99);
    const int millis = random.Between(0, 9999);
    EXPECT_EQ(Must(ParseDuration(
                       absl::StrCat(hours, "h", minutes, "m", millis, "ms")))
                  .count(),
              (int64_t{hours} * 60 + minutes) * 60'000 + millis);
    EXPECT_EQ(Must(ParseDuration(absl::StrCat(hours, "d"))).count(),
              int64_t{hours} * 86'400'000);
    EXPECT_EQ(Must(ParseDuration(absl::StrCat(hours))).count(), hours * 1000);
  });
}

TEST(TimeProperties, TimestampsRoundTripAndSortAsText) {
  ForEachSeed(200, [](Random& random) {
    const absl::Time first =
        absl::FromUnixMillis(static_cast<int64_t>(random.Below(1ULL << 45)));
    const absl::Time second =
        first + absl::Milliseconds(random.Between(1, 1 << random.Below(30)));
    EXPECT_EQ(Must(ParseTimestamp(Timestamp(first))), first);
    EXPECT_LT(Timestamp(first), Timestamp(second));
  });
}

}  // namespace
}  // namespace agentvault::testing
