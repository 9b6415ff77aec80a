#include <algorithm>
#include <cstdint>
#include <random>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/crypto/crypto.h"
#include "tests/support/acknowledgements.h"
#include "tests/support/faulty_disk.h"
#include "tests/support/matchers.h"
#include "tests/support/must.h"
#include "tests/support/random.h"
#include "tests/support/task_writer.h"
#include "tests/support/test_ledger.h"

namespace agentvault::testing {
namespace {

// Appends a task, and a blob large enough for several writes, until the disk
// fails.
void WriteUntilFailure(const TestLedger& ledger,
                       Acknowledgements& acknowledged) {
  TaskWriter task(ledger.keys());
  task.Step(RandomBytes(1'500'000));
  for (const v1::AppendRequest& request : task.appends()) {
    const absl::StatusOr<v1::AppendResponse> response = ledger->Append(request);
    if (!response.ok()) return;
    acknowledged.Add(request, *response);
  }
}

// Fails the disk at each write in turn, from the opening of the store on.
void FailAtEachWrite(bool cut_power) {
  SCOPED_TRACE(SeedTrace(GTEST_FLAG_GET(random_seed)));
  std::mt19937 random(GTEST_FLAG_GET(random_seed));
  bool failed = true;
  int writes = 0;
  for (; failed; ++writes) {
    SCOPED_TRACE(absl::StrCat("after ", writes, " writes"));
    FaultyDisk disk;
    TestLedger ledger;
    Acknowledgements acknowledged;
    const v1::AppendRequest first = TaskWriter(ledger.keys()).appends()[0];
    acknowledged.Add(first, Must(ledger->Append(first)));

    cut_power ? disk.CutPowerAfter(writes) : disk.FillUpAfter(writes);
    if (ledger.Reopen(disk.env()).ok()) WriteUntilFailure(ledger, acknowledged);
    ledger.Close();
    failed = disk.has_failed();
    if (cut_power) disk.DropUnsynced(random);

    ASSERT_THAT(ledger.Reopen(), IsOk());
    ASSERT_THAT(ledger->health(), IsOk());
    ledger.Append(TaskWriter(ledger.keys()).appends());
    ASSERT_THAT(acknowledged.CheckKeptBy(*ledger), IsOk());
  }
  EXPECT_GT(writes, 20);
}

TEST(DiskFaults, AFullDiskLosesNothingAcknowledged) {
  FailAtEachWrite(/*cut_power=*/false);
}

TEST(DiskFaults, APowerCutLosesNothingAcknowledged) {
  FailAtEachWrite(/*cut_power=*/true);
}

TEST(DiskFaults, TheLedgerTakesWritesAgainOnceThereIsRoom) {
  FaultyDisk disk;
  const TestLedger ledger({}, disk.env());
  Acknowledgements acknowledged;
  // Each append is a write and a sync, so the second leaves its commit behind.
  for (int writes = 0; writes < 16; ++writes) {
    SCOPED_TRACE(absl::StrCat("after ", writes, " writes"));
    const TaskWriter task = WholeTask(ledger.keys());
    disk.FillUpAfter(writes);
    for (const v1::AppendRequest& request : task.appends()) {
      const auto response = ledger->Append(request);
      if (response.ok()) acknowledged.Add(request, *response);
    }
    ASSERT_THAT(ledger->Recover(), FailsWith("disk is full"));
    ASSERT_THAT(acknowledged.CheckKeptBy(*ledger), IsOk());

    disk.FillUpAfter(INT32_MAX);
    ASSERT_THAT(ledger->Recover(), IsOk());
    ledger.Append(task.appends());
  }
  EXPECT_EQ(ledger->size(), kFirstCommits + 16 * 15);
  EXPECT_EQ(Outcome(Verify(*ledger, ledger.Options())), "ok");
  EXPECT_EQ(
      std::ranges::count(
          Must(ReadFile(ledger.settings().home / "provenance.log")), '\n'),
      16);
}

TEST(DiskFaults, RoomThatRunsOutAgainDuringRecoveryLosesNothing) {
  FaultyDisk disk;
  const TestLedger ledger({}, disk.env());
  const TaskWriter task = WholeTask(ledger.keys());
  Must(ledger->Append(task.appends()[0]));
  disk.FillUpAfter(0);
  ASSERT_THAT(ledger->Append(task.appends()[1]), FailsWith("disk is full"));
  for (int writes = 0; writes < 200 && !ledger->Recover().ok(); ++writes) {
    ASSERT_THAT(ledger->Append(task.appends()[1]),
                HasCode(absl::StatusCode::kUnavailable));
    disk.FillUpAfter(writes);
  }
  disk.FillUpAfter(INT32_MAX);
  ASSERT_THAT(ledger->health(), IsOk());
  EXPECT_EQ(ledger->size(), kFirstCommits + 1);
  ledger.Append(task.appends());
  EXPECT_EQ(Outcome(Verify(*ledger, ledger.Options())), "ok");
}

TEST(DiskFaults, ALeaseThatMeetsAFullDiskIsRecoveredFromToo) {
  FaultyDisk disk;
  const TestLedger ledger({}, disk.env());
  v1::AcquireLeaseRequest lease;
  lease.set_task_id(NewUuid());
  lease.set_holder("gateway");
  disk.FillUpAfter(0);
  EXPECT_THAT(ledger->AcquireLease(lease), FailsWith("disk is full"));
  EXPECT_THAT(ledger->health(), FailsWith("disk is full"));
  disk.FillUpAfter(INT32_MAX);
  EXPECT_THAT(ledger->Recover(), IsOk());
  EXPECT_THAT(ledger->AcquireLease(lease), IsOk());
}

TEST(DiskFaults, APowerCutUnderConcurrentAppends) {
  SCOPED_TRACE(SeedTrace(GTEST_FLAG_GET(random_seed)));
  std::mt19937 random(GTEST_FLAG_GET(random_seed));
  TestLedger ledger;
  Acknowledgements acknowledged;
  for (int round = 0; round < 15; ++round) {
    FaultyDisk disk;
    ASSERT_THAT(ledger.Reopen(disk.env()), IsOk());
    disk.CutPowerAfter(static_cast<int>(random() % 40));
    std::vector<std::jthread> writers(4);
    for (std::jthread& writer : writers) {
      writer = std::jthread([&] {
        while (!disk.has_failed()) WriteUntilFailure(ledger, acknowledged);
      });
    }
    writers.clear();
    ledger.Close();
    disk.DropUnsynced(random);
  }
  ASSERT_THAT(ledger.Reopen(), IsOk());
  EXPECT_THAT(acknowledged.CheckKeptBy(*ledger), IsOk());
  EXPECT_GT(acknowledged.commits(), 20);
}

}  // namespace
}  // namespace agentvault::testing
