// Retention, erasure, the self-check and the low-space limit, on simulated
// time.

#include <filesystem>
#include <memory>
#include <string>

#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "gtest/gtest.h"
#include "lib/metrics/metrics.h"
#include "services/ledger/maintenance/retention.h"
#include "services/ledger/metrics.h"
#include "services/ledger/self_check.h"
#include "services/ledger/store/schema.h"
#include "tests/support/matchers.h"
#include "tests/support/test_ledger.h"

namespace agentvault::testing {
namespace {

namespace schema = ledger::schema;
using absl::Hours;
using absl::StrContains;

std::string ContentOf(const TestLedger& ledger, const Record& record,
                      const v1::BlobRef& blob) {
  return Must(ReadBlob(*ledger, record.commit.task(), blob));
}

bool IsErased(const TestLedger& ledger, const TaskWriter& task) {
  return ContentOf(ledger, task.trail().first(),
                   task.trail().submission().task()) == kErased;
}

class Retention : public ::testing::Test {
 protected:
  Retention() {
    settings.retention = std::chrono::hours(24);
    Start();
  }

  void Start(absl::Duration clock_error = {}) {
    retention = std::make_unique<ledger::Retention>(
        settings, ledger->store(), ledger->eraser(), now + clock_error);
  }

  // Lets time pass with the wall clock off by `clock_error`, and then sweeps.
  void RunFor(absl::Duration length, absl::Duration clock_error = {}) {
    constexpr absl::Duration kTick = absl::Seconds(5);
    for (const absl::Time end = now + length; now < end;) {
      now += kTick;
      retention->Tick(now + clock_error, kTick);
    }
    Must(retention->Sweep());
  }

  TaskWriter AddEndedTask() {
    TaskWriter task = WholeTask(ledger.keys(), "review this", Timestamp(now));
    ledger.Append(task.appends());
    return task;
  }

  TestLedger ledger;
  absl::Time now = absl::Now();
  const TaskWriter first = AddEndedTask();
  Settings settings = ledger.settings();
  std::unique_ptr<ledger::Retention> retention;
};

TEST_F(Retention, ErasesEachTaskOnceItEndedLongEnoughAgo) {
  const TaskWriter running(ledger.keys(), "still running", Timestamp(now));
  ledger.Append(running.appends());
  RunFor(Hours(23.9));
  EXPECT_FALSE(IsErased(ledger, first));

  const TaskWriter second = AddEndedTask();
  RunFor(Hours(0.2));
  EXPECT_TRUE(IsErased(ledger, first));
  EXPECT_FALSE(IsErased(ledger, second));
  const v1::Verdict verdict = Must(Verify(*ledger, ledger.Options()));
  EXPECT_EQ(Outcome(verdict), "ok");
  EXPECT_EQ(verdict.blobs_erased(), 10);

  RunFor(Hours(24));
  EXPECT_TRUE(IsErased(ledger, second));
  EXPECT_FALSE(IsErased(ledger, running));
}

TEST_F(Retention, RecordsOneErasureThatNamesNoAdmin) {
  const uint64_t size = ledger->size();
  RunFor(Hours(25));
  RunFor(Hours(1));
  ASSERT_EQ(ledger->size(), size + 1);
  const Record last =
      Must(ledger::DecodeStored(Must(ledger->reader().EntryAt(size))));
  EXPECT_TRUE(last.commit.has_erasure());
  EXPECT_EQ(last.commit.erasure().erased_by(), "");
}

TEST_F(Retention, FollowsAClockThatJumpsAheadOnlyIfTheJumpLasts) {
  RunFor(Hours(5.9), Hours(10'000));
  RunFor(Hours(0.2));
  RunFor(Hours(5.9), Hours(10'000));
  EXPECT_FALSE(IsErased(ledger, first));
  RunFor(Hours(6.2), Hours(10'000));
  EXPECT_TRUE(IsErased(ledger, first));
}

TEST_F(Retention, DoesNotTrustTheClockThatItStartsWith) {
  Start(Hours(10'000));
  Must(retention->Sweep());
  EXPECT_FALSE(IsErased(ledger, first));
}

TEST_F(Retention, ContinuesFromTheSavedTimeAfterARestart) {
  RunFor(Hours(23));
  Must(retention->SaveClock());
  Must(ledger.Reopen());
  Start();
  RunFor(Hours(1.1));
  EXPECT_TRUE(IsErased(ledger, first));
}

TEST_F(Retention, CountsDowntimeOnceTheClockHasHeld) {
  Must(retention->SaveClock());
  now += Hours(1000);
  Start();
  RunFor(Hours(6));
  EXPECT_FALSE(IsErased(ledger, first));
  RunFor(Hours(6));
  EXPECT_TRUE(IsErased(ledger, first));
}

TEST_F(Retention, AnUnreadableSavedTimeErasesNothingEarly) {
  Must(ledger->store().Write({{schema::TrustedTime(), "garbage"}},
                             ledger::Durability::kBuffered));
  Start(Hours(10'000));
  RunFor(Hours(5), Hours(10'000));
  EXPECT_FALSE(IsErased(ledger, first));
}

TEST_F(Retention, ASweepThatIsToldToStopErasesNothingMore) {
  const std::stop_source stop;
  stop.request_stop();
  Must(ledger->eraser().Sweep(now + Hours(1), stop.get_token()));
  EXPECT_FALSE(IsErased(ledger, first));
  Must(ledger->eraser().Sweep(now + Hours(1), {}));
  EXPECT_TRUE(IsErased(ledger, first));
}

TEST_F(Retention, WhenOffOnlyCompletesAnErasureThatACrashInterrupted) {
  const TaskWriter second = AddEndedTask();
  Draft erasure(second.task_id());
  erasure.commit().mutable_erasure();
  ledger.Append({std::move(erasure).Sign(ledger.keys().at(v1::ROLE_LEDGER))});
  Must(ledger.Reopen());
  ASSERT_FALSE(IsErased(ledger, second));

  settings.retention = Millis(0);
  Start(Hours(10'000));
  EXPECT_FALSE(retention->has_clock());
  Must(retention->Sweep());
  EXPECT_TRUE(IsErased(ledger, second));
  EXPECT_FALSE(IsErased(ledger, first));
}

TEST_F(Retention, SweepsFourTimesInEachPeriodWithinLimits) {
  for (const auto& [seconds, period] : std::map<int, int>{
           {0, 3600}, {1, 1}, {3600, 900}, {30 * 86'400, 6 * 3600}}) {
    settings.retention = std::chrono::seconds(seconds);
    Start();
    EXPECT_EQ(retention->sweep_period().count(), period * 1000) << seconds;
  }
}

class Erasure : public ::testing::Test {
 protected:
  // A task whose output is `output`, and which was blocked from writing
  // /etc/`name`.
  TaskWriter AddTask(const std::string& name, const std::string& output) const {
    TaskWriter task(ledger.keys());
    task.Intend();
    task.Start();
    task.Block("/etc/" + name);
    task.Report(output);
    task.Seal(v1::TASK_STATE_FAILED);
    ledger.Append(task.appends());
    return task;
  }

  absl::StatusOr<v1::EraseResponse> Erase(
      const TaskWriter& task,
      const std::vector<std::string>& blobs = {}) const {
    v1::EraseRequest request;
    request.set_task_id(task.task_id());
    request.mutable_blobs()->Assign(blobs.begin(), blobs.end());
    return ledger->Erase(request, "ann");
  }

  bool IsInAnyFile(const std::string& text) const {
    for (const auto& file : std::filesystem::recursive_directory_iterator(
             ledger.settings().home)) {
      if (file.is_regular_file() && StrContains(Must(ReadFile(file)), text))
        return true;
    }
    return false;
  }

  TestLedger ledger;
};

TEST_F(Erasure, RemovesTheContentFromEveryFileAndTheLogStillVerifies) {
  // Random bytes do not compress, so they can be found in the database's files.
  const std::string secret = RandomBytes(20'000);
  const std::string other = RandomBytes(20'000);
  const TaskWriter task = AddTask("private-name", secret);
  AddTask("other-name", other);
  Must(ledger.Reopen());
  ASSERT_TRUE(IsInAnyFile(secret));
  ASSERT_TRUE(IsInAnyFile("private-name"));

  Must(Erase(task));
  EXPECT_EQ(Outcome(Verify(*ledger, ledger.Options())), "ok");
  ledger.Close();
  EXPECT_FALSE(IsInAnyFile(secret));
  EXPECT_FALSE(IsInAnyFile("private-name"));
  EXPECT_TRUE(IsInAnyFile(other));
  EXPECT_TRUE(IsInAnyFile("tried to write [erased]"));
}

TEST_F(Erasure, IsNotConfusedWithContentThatLooksLikeThePlaceholder) {
  const TaskWriter task = AddTask("x", kErased);
  const Record& result = *task.trail().steps()[0].result;
  const v1::BlobRef& output = result.commit.step_result().stdout().kept();
  const auto read = [&] {
    return Must(ReadBlobIfKept(*ledger, result.commit.task(), output));
  };
  EXPECT_EQ(read(), kErased);
  Must(Erase(task));
  EXPECT_EQ(read(), std::nullopt);
}

TEST_F(Erasure, TakesOneBlobAndThenTheRestAndThenNothing) {
  const TaskWriter task = AddTask("x", "output");
  const Record& result = *task.trail().steps()[0].result;
  const v1::BlobRef& output = result.commit.step_result().stdout().kept();
  const v1::EraseResponse one = Must(Erase(task, {output.hash()}));
  EXPECT_EQ(one.blobs(), 1);
  EXPECT_EQ(one.bytes(), output.size());
  EXPECT_EQ(ContentOf(ledger, result, output), kErased);
  EXPECT_FALSE(IsErased(ledger, task));

  EXPECT_EQ(Must(Erase(task)).blobs(),
            task.trail().Blobs(/*erased=*/false).size() - 1);
  const uint64_t size = ledger->size();
  EXPECT_EQ(Must(Erase(task)).blobs(), 0);
  EXPECT_EQ(Must(Erase(task, {output.hash()})).blobs(), 0);
  EXPECT_EQ(ledger->size(), size);
}

TEST_F(Erasure, RefusesARunningTaskAndAnotherTasksBlob) {
  const TaskWriter ended = AddTask("x", "output");
  const TaskWriter running(ledger.keys());
  ledger.Append(running.appends());
  const std::string& foreign = running.trail().submission().task().hash();
  EXPECT_THAT(Erase(running), FailsWith("has not ended"));
  EXPECT_THAT(Erase(ended, {foreign}), FailsWith("has no blob"));
  EXPECT_THAT(Erase(ended, std::vector(1001, foreign)),
              FailsWith("at most 1000"));
  EXPECT_FALSE(IsErased(ledger, ended) || IsErased(ledger, running));
}

class SelfCheck : public ::testing::Test {
 protected:
  void Overwrite(const ledger::Key& key) const {
    Must(ledger->store().Write({{key, std::string(100, 'x')}},
                               ledger::Durability::kBuffered));
  }

  absl::Status RunAfter(int hours) {
    return check.Run(Clock::time_point() + std::chrono::hours(hours));
  }

  bool Reports(const std::string& gauge) const {
    ledger::ReportMetrics(ledger.settings(), &*ledger);
    return StrContains(RenderMetrics(), "\nagent_vault_" + gauge + "\n");
  }

  const TestLedger ledger;
  const std::string old_task = ledger.AddTask();
  ledger::SelfCheck check{*ledger};
};

TEST_F(SelfCheck, ReportsDamageAtItsFirstRunAndStopsNewWork) {
  Overwrite(schema::Commits() + schema::Number(9));
  EXPECT_TRUE(Reports("ledger_writable 1"));
  EXPECT_THAT(RunAfter(0), FailsWith("edited at position 9"));
  EXPECT_TRUE(Reports("ledger_writable 0"));
  EXPECT_TRUE(Reports("self_verification_ok 0"));
  EXPECT_THAT(ledger->Append(TaskWriter(ledger.keys()).appends()[0]),
              FailsWith("damaged: edited at position 9"));
}

TEST_F(SelfCheck, RehashesOldCommitsOnceADay) {
  Must(RunAfter(0));
  Overwrite(schema::Commits() + schema::Number(9));
  EXPECT_EQ(RunAfter(23), absl::OkStatus());
  EXPECT_TRUE(Reports("self_verification_ok 1"));
  EXPECT_THAT(RunAfter(24), FailsWith("edited at position 9"));
}

TEST_F(SelfCheck, ChecksNewCommitsAndTheirBlobsAtEachRun) {
  Must(RunAfter(0));
  const TaskWriter task(ledger.keys());
  ledger.Append(task.appends());
  Overwrite(
      schema::Blob(task.task_id(), task.trail().submission().task().hash()));
  EXPECT_THAT(RunAfter(1), FailsWith("edited_blob at position 22"));
  EXPECT_THAT(RunAfter(2), FailsWith("edited_blob at position 22"));
}

TEST(LowDiskSpace, RefusesNewTasksButLetsOthersEndAndBeErased) {
  TestLedger roomy;
  const TaskWriter task = WholeTask(roomy.keys());
  roomy.Append({task.appends()[0]});
  roomy.Close();
  Settings settings = roomy.settings();
  settings.min_free_mib = UINT64_MAX;
  const auto ledger = Must(ledger::Ledger::Open(settings));

  EXPECT_EQ(
      ledger->Append(TaskWriter(roomy.keys()).appends()[0]).status().code(),
      absl::StatusCode::kResourceExhausted);
  EXPECT_TRUE(StrContains(ledger->GetStatus().problem(), "MiB free"));
  for (size_t i = 1; i < task.appends().size(); ++i)
    Must(ledger->Append(task.appends()[i]));
  v1::EraseRequest request;
  request.set_task_id(task.task_id());
  EXPECT_EQ(Must(ledger->Erase(request, "ann")).blobs(), 10);
}

}  // namespace
}  // namespace agentvault::testing
