#include <random>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/provenance/crypto.h"
#include "tests/support/acknowledgements.h"
#include "tests/support/faulty_disk.h"
#include "tests/support/matchers.h"
#include "tests/support/must.h"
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

TEST(DiskFaults, APowerCutUnderConcurrentAppends) {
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
