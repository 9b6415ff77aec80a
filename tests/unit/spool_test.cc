#include "services/executor/record/spool.h"

#include <algorithm>
#include <cstdint>
#include <memory>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/faulty_disk.h"
#include "tests/support/file_size_limit.h"
#include "tests/support/matchers.h"
#include "tests/support/must.h"
#include "tests/support/scratch.h"
#include "tests/support/task_writer.h"
#include "tests/support/test_ledger.h"

namespace agentvault::testing {
namespace {

using executor::Spool;

// A step has started, and has two blocks and a result to report.
class SpoolOnAFullDisk : public ::testing::Test {
 protected:
  SpoolOnAFullDisk() {
    task.Intend();
    task.Start();
    ledger.Append(task.appends());
    task.Block("/etc/x");
    task.Block("/etc/y");
    task.Report();
  }

  absl::Status Report(rlim_t room) {
    const FileSizeLimit limit(room);
    absl::Status status;
    for (const auto& request :
         Appends(task.appends().end() - 3, task.appends().end())) {
      status.Update(spool->Append(request));
    }
    return status;
  }

  int64_t Files() const {
    return std::ranges::count(Must(ListDirectory(directory)), ".pb",
                              &Path::extension);
  }

  void ExpectAllOnceThereIsRoom() {
    disk.FillUpAfter(INT32_MAX);
    EXPECT_THAT(ledger->Recover(), IsOk());
    EXPECT_THAT(spool->Flush(), IsOk());
    EXPECT_EQ(ledger->size(), kFirstCommits + task.appends().size());
    EXPECT_EQ(Outcome(Verify(*ledger, ledger.Options())), "ok");
    EXPECT_EQ(Files(), 0);
  }

  FaultyDisk disk;
  TestLedger ledger{{}, disk.env()};
  TaskWriter task{ledger.keys()};
  const Scratch scratch;
  const Path directory = scratch.path() / "spool";
  std::unique_ptr<Spool> spool = Must(Spool::Open(directory, *ledger));
};

TEST_F(SpoolOnAFullDisk, KeepsInMemoryWhatNeitherDiskTakes) {
  ASSERT_THAT(Report(/*room=*/0), IsOk());
  EXPECT_EQ(Files(), 0);
  EXPECT_THAT(ledger->health(), HasCode(absl::StatusCode::kUnavailable));
  ExpectAllOnceThereIsRoom();
}

TEST_F(SpoolOnAFullDisk, SavesItWhenItsOwnDiskHasRoom) {
  ASSERT_THAT(Report(/*room=*/0), IsOk());
  EXPECT_THAT(spool->Flush(), FailsWith("the ledger's disk"));
  EXPECT_EQ(Files(), 3);
  ExpectAllOnceThereIsRoom();
}

TEST_F(SpoolOnAFullDisk, SavesItForTheNextExecutor) {
  ASSERT_THAT(Report(/*room=*/0), IsOk());
  spool.reset();
  spool = Must(Spool::Open(directory, *ledger));
  ExpectAllOnceThereIsRoom();
}

TEST_F(SpoolOnAFullDisk, LosesNothingWhenItsFilesAreDeletedForRoom) {
  disk.FillUpAfter(0);
  ASSERT_THAT(Report(/*room=*/1 << 20), IsOk());
  EXPECT_EQ(Files(), 3);
  Must(RemoveTree(directory));
  ExpectAllOnceThereIsRoom();
}

}  // namespace
}  // namespace agentvault::testing
