#include <sys/stat.h>

#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/task/blocks.h"
#include "services/ledger/store/schema.h"
#include "tests/support/file_size_limit.h"
#include "tests/support/matchers.h"
#include "tests/support/must.h"
#include "tests/support/task_writer.h"
#include "tests/support/test_ledger.h"

namespace agentvault::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::Not;

class ProvenanceLog : public ::testing::Test {
 protected:
  // What `agent-vault log` prints.
  std::string RowsInLedger() const {
    std::string rows;
    const auto page = Must(ledger->reader().ListEvidence({}));
    for (const v1::LogEntry& entry : page.entries()) {
      const Record evidence = Must(DecodeCommit(entry.commit(), 0));
      rows.insert(0, FormatRow(Must(ReadBlock(*ledger, evidence))) + "\n");
    }
    return rows;
  }
  std::string Rows() const { return Must(ReadFile(file)); }

  TestLedger ledger;
  const Path file = ledger.settings().home / "provenance.log";
};

std::map<std::string, std::function<void(const Path&)>> Mishaps() {
  const auto append = [](const Path& file, const std::string& text) {
    std::ofstream(file, std::ios::app) << text;
  };
  const auto cut = [](uintmax_t bytes) {
    return [bytes](const Path& file) {
      fs::resize_file(file, fs::file_size(file) - bytes);
    };
  };
  return {
      {"cut before its last newline", cut(1)},
      {"cut after the last id", cut(10)},
      {"cut within the last id", cut(40)},
      {"cut within an earlier row", cut(250)},
      {"emptied", [](const Path& file) { fs::resize_file(file, 0); }},
      {"deleted", [](const Path& file) { fs::remove(file); }},
      {"rotated",
       [=](const Path& file) {
         fs::rename(file, file.string() + ".1");
         append(file, "");
       }},
      {"doubled",
       [=](const Path& file) { append(file, Must(ReadFile(file))); }},
      {"added to", [=](const Path& file) { append(file, "a note"); }},
      {"padded by a crash",
       [](const Path& file) {
         fs::resize_file(file, fs::file_size(file) + 100);
       }},
      {"replaced, without its first row",
       [](const Path& file) {
         const std::string rows = Must(ReadFile(file));
         Must(WriteFile(file, rows.substr(rows.find('\n') + 1)));
       }},
      {"edited to the same size",
       [](const Path& file) {
         Must(WriteFile(file, absl::StrReplaceAll(Must(ReadFile(file)),
                                                  {{"/etc/", "/tmp/"}})));
       }},
      {"saved with CRLF",
       [](const Path& file) {
         Must(WriteFile(file, absl::StrReplaceAll(Must(ReadFile(file)),
                                                  {{"\n", "\r\n"}})));
       }},
      {"made read-only",
       [](const Path& file) { fs::permissions(file, fs::perms::owner_read); }},
      {"replaced by a directory",
       [](const Path& file) {
         fs::remove(file);
         fs::create_directory(file);
       }},
      {"replaced by a pipe", [](const Path& file) {
         fs::remove(file);
         mkfifo(file.c_str(), 0600);
       }}};
}

TEST_F(ProvenanceLog, HasOneRowForEachBlockWhateverHappensToIt) {
  ledger.AddTask("first");
  ledger.AddTask("second");
  for (const auto& [name, mishap] : Mishaps()) {
    SCOPED_TRACE(name);
    mishap(file);
    ledger.AddTask();
    ASSERT_EQ(Rows(), RowsInLedger()) << "with the next block";
    mishap(file);
    Must(ledger->RepairProvenanceLog());
    ASSERT_EQ(Rows(), RowsInLedger()) << "while idle";
    ledger.Close();
    mishap(file);
    Must(ledger.Reopen());
    ASSERT_EQ(Rows(), RowsInLedger()) << "while stopped";
  }
}

TEST_F(ProvenanceLog, GetsTheRowsThatItCouldNotTake) {
  ledger.AddTask("first");
  fs::remove(file);
  fs::create_directories(file / "in the way");
  ledger.AddTask("second");
  EXPECT_THAT(ledger->RepairProvenanceLog(), FailsWith("provenance.log"));
  fs::remove_all(file);
  ledger.AddTask("third");
  EXPECT_EQ(Rows(), RowsInLedger());
}

TEST_F(ProvenanceLog, NeverEndsInHalfARow) {
  ledger.AddTask("first");
  const std::string first = Rows();
  ledger.AddTask("second");
  fs::remove(file);
  const absl::Status full = [&] {
    const FileSizeLimit limit(first.size() + 50);
    return ledger->RepairProvenanceLog();
  }();
  EXPECT_THAT(full, FailsWith("provenance.log"));
  EXPECT_EQ(Rows(), first);
  Must(ledger->RepairProvenanceLog());
  EXPECT_EQ(Rows(), RowsInLedger());
}

TEST_F(ProvenanceLog, WritesThroughNoLink) {
  const Path other = ledger.settings().home / "other";
  Must(WriteFile(other, "precious"));
  fs::remove(file);
  fs::create_symlink(other, file);
  ledger.AddTask();
  EXPECT_EQ(Rows(), RowsInLedger());
  EXPECT_EQ(Must(ReadFile(other)), "precious");
}

TEST_F(ProvenanceLog, KeepsNothingErasedEvenFromAnOldCopy) {
  TaskWriter many(ledger.keys());
  many.Intend();
  many.Start();
  for (int i = 0; i < 150; ++i) many.Block(absl::StrCat("/etc/", i));
  ledger.AddTask("first");
  v1::EraseRequest request;
  request.set_task_id(ledger.AddTask("private"));
  ledger.Append(many.appends());
  const std::string old = Rows();

  Must(ledger->Erase(request, "admin"));
  EXPECT_EQ(Rows(), RowsInLedger());
  Must(WriteFile(file, old));
  Must(ledger->RepairProvenanceLog());
  EXPECT_EQ(Rows(), RowsInLedger());
  EXPECT_THAT(Rows(), Not(HasSubstr("private")));
}

TEST_F(ProvenanceLog, GoesOnPastABlockWhoseTextIsDamaged) {
  const TaskWriter task = WholeTask(ledger.keys(), "first");
  ledger.Append(task.appends());
  const std::string first = Rows();
  ledger.Close();
  const v1::BlobRef target =
      task.trail().steps()[0].evidence[0]->commit.evidence().target();
  Must(Must(ledger::Store::Open(ledger.settings().LedgerDirectory(), false))
           ->Write({{ledger::schema::Blob(task.task_id(), target.hash()), {}}},
                   ledger::Durability::kSynced));
  Must(ledger.Reopen());
  ledger.AddTask("second");
  EXPECT_THAT(Rows(), ::testing::StartsWith(first));
  EXPECT_THAT(Rows(), HasSubstr("/etc/second"));
  fs::remove(file);
  Must(ledger->RepairProvenanceLog());
  EXPECT_THAT(Rows(), HasSubstr("[damaged]"));
  EXPECT_THAT(Rows(), HasSubstr("/etc/second"));
}

}  // namespace
}  // namespace agentvault::testing
