#include "lib/receipt/receipt.h"

#include <cstdint>
#include <filesystem>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/base/files.h"
#include "lib/base/json.h"
#include "lib/base/status.h"
#include "lib/crypto/crypto.h"
#include "lib/receipt/envelope.h"
#include "tests/support/matchers.h"
#include "tests/support/must.h"
#include "tests/support/random.h"
#include "tests/support/scratch.h"
#include "tests/support/task_writer.h"
#include "tests/support/test_ledger.h"
#include "tests/unit/cli/run_cli.h"

namespace agentvault::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

class Receipts : public ::testing::Test {
 protected:
  absl::StatusOr<v1::Verdict> Check(const std::string& bytes) const {
    ASSIGN_OR_RETURN(const auto receipt,
                     Receipt::Open(scratch.Write("receipt", bytes)));
    return receipt->Check(ledger.Options());
  }

  bool Passes(const std::string& bytes) const {
    return Outcome(Check(bytes)) == "ok";
  }

  std::string Export(const std::string& task_id,
                     v1::Content content = v1::CONTENT_ALL,
                     const std::string& since = "") const {
    v1::ExportRequest request;
    request.set_task_id(task_id);
    request.set_content(content);
    request.set_since(since);
    return ledger.Export(request);
  }

  static std::vector<std::string> Lines(const std::string& receipt) {
    return absl::StrSplit(receipt, '\n', absl::SkipEmpty());
  }
  static std::string Join(const std::vector<std::string>& lines) {
    return absl::StrJoin(lines, "\n") + "\n";
  }
  static Json Statement(const std::string& receipt) {
    return Must(
        ParseJson(Must(Envelope::Parse(Lines(receipt).back())).statement));
  }

  // What the operator can do: sign an envelope around any lines.
  std::string Reseal(std::vector<std::string> lines, Json statement) const {
    lines.pop_back();
    statement["predicate"]["lines"] = HashId({Join(lines)});
    lines.push_back(
        Envelope::Sign(DumpJson(statement), ledger.keys().at(v1::ROLE_LEDGER))
            .ToLine());
    return Join(lines);
  }

  Scratch scratch;
  TestLedger ledger;
  const std::string first = ledger.AddTask("first");
  const std::string evening = ledger.Latest().text;
  const std::string second = ledger.AddTask("second");
};

TEST_F(Receipts, ATasksRevealsNoOtherTask) {
  const std::string receipt = Export(first);
  EXPECT_EQ(Must(Check(receipt)).commits(), 15);
  EXPECT_THAT(receipt, HasSubstr(absl::Base64Escape("the output of first")));
  EXPECT_THAT(receipt,
              Not(HasSubstr(absl::Base64Escape("the output of second"))));
  EXPECT_THAT(receipt, Not(HasSubstr(second)));
}

TEST_F(Receipts, TheSubjectIsTheProposal) {
  const std::string hash = absl::BytesToHexString(
      Sha256({R"({"summary":"the proposal of first"})"}));
  const std::string receipt = Export(first, v1::CONTENT_PROPOSAL);
  EXPECT_EQ(Statement(receipt)["subject"][0]["digest"]["sha256"], hash);
  EXPECT_EQ(Must(Check(receipt)).blobs_withheld(), 9);

  const std::string bare = Export(first, v1::CONTENT_NONE);
  EXPECT_EQ(Must(Check(bare)).blobs_withheld(), 10);
  EXPECT_THAT(DumpJson(Statement(bare)), Not(HasSubstr(hash)));
}

TEST_F(Receipts, OldOnesOutliveRotationsAndErasure) {
  const std::string old = Export(first);
  for (const v1::Role role :
       {v1::ROLE_LOG, v1::ROLE_LEDGER, v1::ROLE_LOG, v1::ROLE_LEDGER}) {
    ledger.Rotate(role);
  }
  v1::EraseRequest erase;
  erase.set_task_id(second);
  Must(ledger->eraser().Erase(erase, "local"));
  EXPECT_TRUE(Passes(old));
  EXPECT_TRUE(Passes(Export(first)));
  EXPECT_EQ(Must(Check(Export(second))).blobs_erased(), 10);
  EXPECT_EQ(Must(Check(Export(""))).blobs_erased(), 10);
}

TEST_F(Receipts, ANightsCoversATaskThatBeganBeforeIt) {
  const Appends late = WholeTask(ledger.keys()).appends();
  ledger.Append({late.begin(), late.begin() + 5});
  const std::string dusk = ledger.Latest().text;
  ledger.Append({late.begin() + 5, late.end()});
  const v1::Verdict verdict = Must(Check(Export("", v1::CONTENT_ALL, dusk)));
  EXPECT_EQ(Outcome(verdict), "ok");
  EXPECT_EQ(verdict.commits(), 10);
  EXPECT_EQ(verdict.open_tasks(), 0);
}

TEST_F(Receipts, EverySingleChangeIsCaught) {
  SCOPED_TRACE(SeedTrace(GTEST_FLAG_GET(random_seed)));
  std::mt19937 random(GTEST_FLAG_GET(random_seed));
  for (const std::string& receipt :
       {Export(first), Export("", v1::CONTENT_ALL, evening)}) {
    ASSERT_TRUE(Passes(receipt));
    for (int round = 0; round < 50; ++round) {
      const size_t at = random() % receipt.size();
      std::string changed = receipt;
      changed[at] = static_cast<char>(changed[at] ^ (1 << random() % 8));
      EXPECT_FALSE(Passes(changed)) << "a bit at " << at;
      EXPECT_FALSE(Passes(std::string(receipt).insert(at, " ")))
          << "a space at " << at;
      EXPECT_FALSE(Passes(receipt.substr(0, at))) << "a cut at " << at;
    }
    const std::vector<std::string> lines = Lines(receipt);
    for (int i = 0; i + 1 < std::ssize(lines); ++i) {
      std::vector<std::string> changed = lines;
      std::swap(changed[i], changed[i + 1]);
      EXPECT_FALSE(changed != lines && Passes(Join(changed)))
          << "a swap of line " << i;
      changed.erase(changed.begin() + i + 1);
      EXPECT_FALSE(Passes(Join(changed))) << "a loss of line " << i;
    }
    EXPECT_FALSE(Passes(receipt + "\n"));
  }
}

TEST_F(Receipts, EvenTheOperatorCannotDropACommitOrABlob) {
  for (const std::string& receipt :
       {Export(first), Export("", v1::CONTENT_ALL, evening)}) {
    const std::vector<std::string> lines = Lines(receipt);
    ASSERT_TRUE(Passes(Reseal(lines, Statement(receipt))));
    for (int i = 1; i + 1 < std::ssize(lines); ++i) {
      if (lines[i].starts_with(R"({"inclusion")")) {
        continue;  // One may be there twice.
      }
      std::vector<std::string> changed = lines;
      changed.erase(changed.begin() + i);
      EXPECT_FALSE(Passes(Reseal(changed, Statement(receipt)))) << lines[i];
    }
  }
}

TEST_F(Receipts, EvenTheOperatorCannotAddUncheckedText) {
  const std::string receipt = Export(first);
  Json statement = Statement(receipt);
  std::vector<std::string> lines = Lines(receipt);
  lines.insert(lines.begin() + 1, R"({"blob":{"content":"QWxsIGlzIHdlbGwu"}})");
  EXPECT_THAT(Must(Check(Reseal(lines, statement))).fault().reason(),
              HasSubstr("line 2 is not part of anything"));
  statement["predicate"]["evidence"] = 0;
  EXPECT_THAT(Must(Check(Reseal(Lines(receipt), statement))).fault().reason(),
              HasSubstr("does not match its commits"));
}

TEST_F(Receipts, MalformedOnesAreRefusedWithTheCause) {
  const std::string header = Lines(Export(first))[0] + "\n";
  EXPECT_THAT(Check(""), FailsWith("is not a receipt"));
  EXPECT_THAT(Check(absl::StrReplaceAll(header, {{"1", "2"}})),
              FailsWith("does not read"));
  EXPECT_THAT(Check(header), FailsWith("ends before its envelope"));
  EXPECT_THAT(Check(header + std::string(1'000'000, '[') + "\n"),
              FailsWith("line 2: malformed JSON: it nests deeper"));
  EXPECT_THAT(Check(absl::StrReplaceAll(Export(first), {{"\n", "\r\n"}})),
              FailsWith("CRLF"));
  EXPECT_THAT(Receipt::Open("/dev/zero"), FailsWith("not a regular file"));

  const Path sparse = scratch.Write("sparse", header);
  std::filesystem::resize_file(sparse, uint64_t{1} << 30);
  EXPECT_THAT(Receipt::Open(sparse), FailsWith("limit of 48 MiB"));
  std::filesystem::resize_file(sparse, uint64_t{17} << 30);
  EXPECT_THAT(Receipt::Open(sparse), FailsWith("limit of 16 GiB"));
}

TEST_F(Receipts, TheCommandVerifiesThemWithNoService) {
  const Path key = ledger.settings().RootKeyFile();
  const std::string other_key =
      Must(ReadFile(TestLedger().settings().RootKeyFile()));
  const auto verify = [this](const std::string& receipt,
                             const std::string& root, int code) {
    return RunCli(scratch.path() / "home",
                  {"verify", "--bundle", scratch.Write("receipt", receipt),
                   "--key", root},
                  code);
  };
  for (const std::string& receipt :
       {Export(first), Export("", v1::CONTENT_NONE, evening)}) {
    EXPECT_THAT(verify(receipt, key, 0), HasSubstr("1 evidence."));
    EXPECT_THAT(verify(receipt, other_key, 1), HasSubstr("wrong root"));
    EXPECT_THAT(verify(absl::StrReplaceAll(
                           receipt, {{"filesystem_escape", "network_exfil"}}),
                       key, 1),
                HasSubstr("failed: edited at position"));
  }
  EXPECT_THAT(verify(other_key, key, 2), HasSubstr("is not a receipt"));
}

TEST_F(Receipts, ALaterCheckpointIsTheAuditorsMistakeAndNotARollback) {
  const Path receipt = scratch.Write("receipt", Export(first));
  ledger.AddTask();
  const Path later = scratch.Write("later", ledger.Latest().text);
  EXPECT_THAT(RunCli(scratch.path() / "home",
                     {"verify", "--bundle", receipt, "--checkpoint", later}, 2),
              HasSubstr("a later one"));
}

}  // namespace
}  // namespace agentvault::testing
