// What a clock that is wrong for a moment does to the ledger: nothing lasting.

#include <memory>
#include <string>
#include <vector>

#include "absl/time/clock.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/task/task_reader.h"
#include "openssl/pem.h"
#include "services/executor/egress/tls.h"
#include "services/ledger/maintenance/trusted_clock.h"
#include "tests/support/matchers.h"
#include "tests/support/must.h"
#include "tests/support/task_writer.h"
#include "tests/support/test_ledger.h"

namespace agentvault::testing {
namespace {

using ledger::TrustedClock;
using ::testing::ElementsAre;

constexpr uint64_t kTaskCommits = 15;

absl::Duration Days(double days) { return absl::Hours(24 * days); }

class WrongClock : public ::testing::Test {
 protected:
  // One task for each, dated that many days from the log's start.
  void AddTasks(const std::vector<double>& days) {
    for (const double day : days)
      tasks.push_back(ledger.AddTask("task", Timestamp(start + Days(day))));
  }

  // The numbers of the tasks that `verify` covers whole.
  std::vector<uint64_t> Covered(double from, double until = 0) const {
    VerifyOptions options = ledger.Options();
    options.time.set_from(Timestamp(start + Days(from)));
    if (until != 0) options.time.set_until(Timestamp(start + Days(until)));
    const v1::Verdict verdict = Must(Verify(*ledger, options));
    EXPECT_EQ(Outcome(verdict), "ok");
    std::vector<uint64_t> numbers;
    for (uint64_t i = 0; i < tasks.size(); ++i) {
      const uint64_t first = kFirstCommits + i * kTaskCommits;
      if (verdict.range().start() <= first &&
          first + kTaskCommits <= verdict.range().end()) {
        numbers.push_back(i);
      }
    }
    return numbers;
  }

  std::vector<uint64_t> ErasedBy(double cutoff) const {
    Must(ledger->eraser().Sweep(start + Days(cutoff), {}));
    std::vector<uint64_t> numbers;
    for (uint64_t i = 0; i < tasks.size(); ++i) {
      TaskReader task(*ledger, tasks[i]);
      Must(task.Refresh());
      if (task.trail().Blobs(/*erased=*/false).empty()) numbers.push_back(i);
    }
    return numbers;
  }

  TestLedger ledger;
  const absl::Time start = absl::Now();
  std::vector<std::string> tasks;
};

TEST_F(WrongClock, ThatWasAheadMovesNoLaterNight) {
  AddTasks({1, 31, 1.1, 2, 2.1, 3});
  EXPECT_THAT(Covered(0.5, 1.5), ElementsAre(0, 1, 2));
  EXPECT_THAT(Covered(1.5, 2.5), ElementsAre(3, 4));
  EXPECT_THAT(Covered(2.5), ElementsAre(5));
  EXPECT_THAT(Covered(3.5), ElementsAre());
}

TEST_F(WrongClock, ThatWasBehindMovesNoEarlierNight) {
  AddTasks({1, 2, 3, -30, 3.1});
  EXPECT_THAT(Covered(0.5, 1.5), ElementsAre(0));
  EXPECT_THAT(Covered(2.5, 3.5), ElementsAre(2, 3, 4));
}

TEST_F(WrongClock, HidesNothingAtEitherEndOfANight) {
  AddTasks({1, -20000, 400, 2, 400, -30, 3});
  Must(ledger.Reopen());
  EXPECT_THAT(Covered(1.5, 2.5), ElementsAre(1, 2, 3, 4, 5));
  EXPECT_THAT(Covered(1.5), ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST_F(WrongClock, NeitherHastensNorPreventsErasure) {
  AddTasks({1, 400, 2, 10, -30, 11, -20000});
  EXPECT_THAT(ErasedBy(-1), ElementsAre());
  EXPECT_THAT(ErasedBy(5), ElementsAre(0, 1, 2));
  EXPECT_THAT(ErasedBy(10.5), ElementsAre(0, 1, 2, 3));
}

class TrustedTime : public WrongClock {
 protected:
  TrustedTime() {
    ledger.Close();
    store =
        Must(ledger::Store::Open(ledger.settings().LedgerDirectory(), false));
  }

  // Starts, runs for `length` with the clock off by `error`, and stops. Returns
  // how far the trusted time is then ahead of the true one.
  absl::Duration RunFor(absl::Duration length, absl::Duration error) {
    TrustedClock clock = Must(TrustedClock::Load(*store, absl::Hours(6)));
    absl::Time trusted;
    for (const absl::Time end = now + length; now < end;) {
      now += absl::Seconds(1);
      trusted = clock.Observe(now + error, absl::Seconds(1));
    }
    Must(clock.Save(*store));
    return absl::Trunc(trusted - now, absl::Minutes(1));
  }

  std::unique_ptr<ledger::Store> store;
  absl::Time now = start;
};

TEST_F(TrustedTime, IgnoresAClockThatIsAheadForHoursAndAcrossRestarts) {
  for (int round = 0; round < 10; ++round) {
    EXPECT_EQ(RunFor(absl::Hours(3), Days(31)), absl::ZeroDuration());
    EXPECT_EQ(RunFor(absl::Hours(2), Days(31)), absl::ZeroDuration());
    EXPECT_EQ(RunFor(absl::Minutes(10), {}), absl::ZeroDuration());
  }
}

TEST_F(TrustedTime, CountsDowntimeEvenIfEachRunIsShort) {
  now += Days(40);
  EXPECT_EQ(RunFor(absl::Hours(1), {}), -Days(40));
  for (int hour = 1; hour < 12; ++hour) RunFor(absl::Hours(1), {});
  EXPECT_EQ(RunFor(absl::Hours(1), {}), absl::ZeroDuration());
}

TEST_F(TrustedTime, GetsOverAClockThatWasBehind) {
  EXPECT_EQ(RunFor(absl::Minutes(1), -Days(31)), -Days(31));
  EXPECT_EQ(RunFor(absl::Hours(12), {}), absl::ZeroDuration());
}

TEST(ProxyAuthority, IsValidWhateverTheClockSaidAtItsStart) {
  const std::string pem = Must(executor::CertificateAuthority::Make()).pem();
  const std::unique_ptr<BIO, int (*)(BIO*)> input(
      BIO_new_mem_buf(pem.c_str(), -1), BIO_free);
  const std::unique_ptr<X509, void (*)(X509*)> authority(
      PEM_read_bio_X509(input.get(), nullptr, nullptr, nullptr), X509_free);
  const auto from_now = [](double years) {
    return absl::ToTimeT(absl::Now() + Days(365 * years));
  };
  EXPECT_EQ(
      ASN1_TIME_cmp_time_t(X509_get0_notBefore(authority.get()), from_now(-50)),
      -1);
  EXPECT_EQ(
      ASN1_TIME_cmp_time_t(X509_get0_notAfter(authority.get()), from_now(100)),
      1);
  EXPECT_EQ(X509_verify(authority.get(), X509_get0_pubkey(authority.get())), 1);
}

}  // namespace
}  // namespace agentvault::testing
