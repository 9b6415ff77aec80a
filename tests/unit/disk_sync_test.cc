// Waiting for the disk would be most of the unit tests' time, so in this
// program a sync is only counted. These definitions replace the C library's,
// for RocksDB too. FaultyDisk simulates what a power cut does to data that was
// not synced.

#include <unistd.h>

#include <atomic>

#include "gtest/gtest.h"
#include "lib/base/files.h"
#include "tests/support/must.h"
#include "tests/support/scratch.h"
#include "tests/support/task_writer.h"
#include "tests/support/test_ledger.h"

namespace {
std::atomic<int> sync_count = 0;
}  // namespace

extern "C" int fsync(int /*fd*/) {
  ++sync_count;
  return 0;
}

extern "C" int fdatasync(int fd) { return fsync(fd); }

namespace agentvault::testing {
namespace {

TEST(DiskSync, WriteFileSyncsTheFileAndItsDirectory) {
  const Scratch scratch;
  const int before = sync_count;
  Must(WriteFile(scratch.path() / "file", "text"));
  EXPECT_EQ(sync_count - before, 2);
}

TEST(DiskSync, EachAppendIsSyncedBeforeItIsAcknowledged) {
  const TestLedger ledger;
  const TaskWriter task = WholeTask(ledger.keys());
  for (const v1::AppendRequest& request : task.appends()) {
    const int before = sync_count;
    Must(ledger->Append(request));
    EXPECT_GT(sync_count, before);
  }
}

}  // namespace
}  // namespace agentvault::testing
