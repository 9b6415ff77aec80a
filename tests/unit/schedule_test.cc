#include <string>
#include <vector>

#include "absl/time/time.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/base/time.h"
#include "services/gateway/config/config.h"
#include "services/gateway/config/cron.h"
#include "services/gateway/schedule/timetable.h"
#include "services/gateway/schedule/webhook.h"
#include "tests/support/matchers.h"
#include "tests/support/must.h"
#include "tests/support/vault/test_vault.h"

namespace agentvault::gateway {
namespace {

using ::testing::ElementsAre;
using testing::FailsWith;
using ::testing::HasSubstr;
using testing::Must;

absl::Time At(const std::string& text) { return Must(ParseTimestamp(text)); }

std::vector<std::string> Runs(const std::string& cron, const std::string& from,
                              int count) {
  absl::TimeZone zone;
  EXPECT_TRUE(absl::LoadTimeZone("America/New_York", &zone));
  std::vector<std::string> runs;
  for (absl::Time time = At(from); count-- > 0;) {
    time = Must(Cron::Parse(cron)).NextAfter(time, zone);
    runs.push_back(absl::FormatTime("%m-%d %H:%M %Z", time, zone));
  }
  return runs;
}

TEST(Cron, RunsOnceOnEachNightThatTheClocksChange) {
  EXPECT_THAT(
      Runs("30 2 * * *", "2027-03-13T00:00:00-05:00", 3),
      ElementsAre("03-13 02:30 EST", "03-14 03:00 EDT", "03-15 02:30 EDT"));
  EXPECT_THAT(
      Runs("30 1 * * *", "2027-11-06T00:00:00-04:00", 3),
      ElementsAre("11-06 01:30 EDT", "11-07 01:30 EDT", "11-08 01:30 EST"));
  EXPECT_THAT(
      Runs("@hourly", "2027-11-07T00:30:00-04:00", 3),
      ElementsAre("11-07 01:00 EDT", "11-07 01:00 EST", "11-07 02:00 EST"));
}

TEST(Cron, ReadsRangesStepsAndNames) {
  const std::string friday = "2027-01-01T12:00:00-05:00";
  EXPECT_THAT(Runs("*/20 9-10 * * MON-fri", friday, 4),
              ElementsAre("01-04 09:00 EST", "01-04 09:20 EST",
                          "01-04 09:40 EST", "01-04 10:00 EST"));
  EXPECT_THAT(
      Runs("0 0 5 * 7", friday, 3),
      ElementsAre("01-03 00:00 EST", "01-05 00:00 EST", "01-10 00:00 EST"));
  EXPECT_THAT(Runs("0 0 * * sat-sun", friday, 2),
              ElementsAre("01-02 00:00 EST", "01-03 00:00 EST"));
  EXPECT_THAT(Runs("0 0 29 feb *", friday, 1), ElementsAre("02-29 00:00 EST"));
}

TEST(Cron, NamesWhatIsWrong) {
  EXPECT_THAT(Cron::Parse("* * * *"), FailsWith("MINUTE HOUR"));
  EXPECT_THAT(Cron::Parse("0 24 * * *"), FailsWith("'24' is not an hour"));
  EXPECT_THAT(Cron::Parse("*/0 * * * *"), FailsWith("minute"));
  EXPECT_THAT(Cron::Parse("0 0 * anf *"), FailsWith("month"));
  EXPECT_THAT(Cron::Parse("0 0 30 2 *"), FailsWith("matches no date"));
}

TEST(Night, FollowsItsZoneAcrossAChangeOfTheClocks) {
  const ConfigFile config = Must(ParseConfig(
      "[night]\nzone = 'Europe/Berlin'\nstart = '22:00'\nend = '7:30'", ""));
  const Night night = NightAt(config, At("2027-03-28T09:00:00+02:00"));
  EXPECT_EQ(night.start, At("2027-03-27T22:00:00+01:00"));
  EXPECT_EQ(night.end, At("2027-03-28T07:30:00+02:00"));
  EXPECT_EQ(NightAt(config, night.next_start, 1).start, night.start);
  EXPECT_THAT(ParseConfig("night.zone = '../etc'", "g"),
              FailsWith("g:1: night.zone"));
  EXPECT_THAT(ParseConfig("night.start = '22:10'", "g"), FailsWith(":00, :15"));
}

TEST(Webhook, TakesGitHubsOwnExample) {
  const auto header = [](const std::string& name) -> std::string {
    return name == "x-hub-signature-256" ? "sha256="
                                           "757107ea0eb2509fc211221cce984b8a375"
                                           "70b6d7586c22c46f4379c8b043e17"
                                         : "";
  };
  EXPECT_TRUE(IsSignedWebhook("It's a Secret to Everybody", header,
                              "Hello, World!", absl::Now()));
  EXPECT_FALSE(IsSignedWebhook("It's a Secret to Everybody", header,
                               "Hello, World?", absl::Now()));
}

class Schedules : public ::testing::Test {
 protected:
  void Configure(const std::string& more) const {
    vault.Write("gateway.toml",
                "[[schedules]]\nname = 'often'\ncron = '0 * * * *'\nzone = "
                "'UTC'\ntask = 'a haiku'\n" +
                    more);
  }

  // Each is a gateway that has just started.
  void TickAfter(absl::Duration wait) {
    Timetable({vault.gateway(), vault.scheduler(), reporter})
        .Tick(start + wait);
  }
  int Tasks() const {
    return Must(vault.store->ListTaskEntries({})).tasks_size();
  }

  const absl::Time start =
      absl::FromCivil(absl::ToCivilHour(absl::Now(), absl::UTCTimeZone()) - 30,
                      absl::UTCTimeZone());
  testing::TestVault vault;
  Reporter reporter{vault.gateway()};
};

TEST_F(Schedules, RunOnceForEachDueTimeAndOnceAfterDowntime) {
  Configure("");
  TickAfter(absl::Minutes(1));
  TickAfter(absl::Minutes(59));
  EXPECT_EQ(Tasks(), 0);
  TickAfter(absl::Minutes(60));
  TickAfter(absl::Minutes(61));
  TickAfter(absl::Minutes(2));  // The clock was set back.
  EXPECT_EQ(Tasks(), 1);

  TickAfter(absl::Hours(9.5));
  TickAfter(absl::Hours(9.6));
  EXPECT_EQ(Tasks(), 2);
  const v1::Report report = Must(reporter.Make({}));
  ASSERT_EQ(report.missed_size(), 1);
  EXPECT_EQ(report.missed(0).count(), 7);
  EXPECT_EQ(At(report.missed(0).due()), start + absl::Hours(2));
  EXPECT_TRUE(Must(vault.gateway().Verify("")).ok());
}

TEST_F(Schedules, GoOnAfterTheClockWasAMonthAhead) {
  Configure("");
  Timetable running({vault.gateway(), vault.scheduler(), reporter});
  running.Tick(start + absl::Minutes(1));
  running.Tick(start + absl::Hours(24 * 31));
  running.Tick(start + absl::Minutes(2));
  EXPECT_EQ(Tasks(), 1);
  running.Tick(start + absl::Hours(1));
  running.Tick(start + absl::Hours(2));
  EXPECT_EQ(Tasks(), 3);
  const v1::Report report = Must(reporter.Make({}));
  ASSERT_EQ(report.missed_size(), 1);
  EXPECT_THAT(report.missed(0).reason(), HasSubstr("the clock went back"));

  // The time that the wrong clock used gets its own run, even a late one.
  running.Tick(start + absl::Hours(24 * 31 - 1));
  running.Tick(start + absl::Hours(24 * 31 + 0.5));
  EXPECT_EQ(Tasks(), 5);
  EXPECT_TRUE(Must(vault.gateway().Verify("")).ok());
}

TEST_F(Schedules, MissedNothingWhileTheClockWasAhead) {
  Configure("");
  for (const double hours : {0.1, 20.0, 0.2, 1.0})
    TickAfter(absl::Hours(hours));
  const v1::Report report = Must(reporter.Make({}));
  ASSERT_EQ(report.missed_size(), 1);
  EXPECT_THAT(report.missed(0).reason(), HasSubstr("the clock went back"));
}

TEST_F(Schedules, GoOnAfterTheClockWasALittleAheadAtTheirStart) {
  Configure("");
  TickAfter(absl::Hours(1.5));
  TickAfter(absl::Minutes(1));
  TickAfter(absl::Hours(1));
  EXPECT_EQ(Tasks(), 1);
}

TEST_F(Schedules, RepeatNothingAfterTheClockWasAMonthBehind) {
  Configure("");
  TickAfter(absl::Minutes(1));
  TickAfter(absl::Hours(1));
  TickAfter(absl::Hours(-24 * 31));
  TickAfter(absl::Hours(1.1));
  EXPECT_EQ(Tasks(), 1);
  TickAfter(absl::Hours(2));
  EXPECT_EQ(Tasks(), 2);
  const v1::Report report = Must(reporter.Make({}));
  ASSERT_EQ(report.missed_size(), 2);
  EXPECT_THAT(report.missed(0).reason(), HasSubstr("the clock went back"));
  EXPECT_THAT(report.missed(1).reason(), HasSubstr("the clock had gone back"));
}

TEST_F(Schedules, ThatCannotSubmitAreFirstInTheReport) {
  Configure("repo = '/absent'");
  TickAfter(absl::Minutes(1));
  TickAfter(absl::Hours(1));
  TickAfter(absl::Hours(2));
  const v1::Report report = Must(reporter.Make({}));
  ASSERT_EQ(report.missed_size(), 1);
  EXPECT_EQ(report.missed(0).count(), 2);
  EXPECT_THAT(report.missed(0).reason(), HasSubstr("cannot be read"));
}

}  // namespace
}  // namespace agentvault::gateway
