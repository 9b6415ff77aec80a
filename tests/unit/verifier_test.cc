#include "lib/audit/verifier.h"

#include <cstdint>
#include <optional>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_replace.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/crypto/crypto.h"
#include "lib/record/commit.h"
#include "lib/tlog/signed_note.h"
#include "services/ledger/store/schema.h"
#include "tests/support/forged_log.h"
#include "tests/support/matchers.h"
#include "tests/support/must.h"
#include "tests/support/random.h"
#include "tests/support/task_writer.h"
#include "tests/support/test_ledger.h"

namespace agentvault::testing {
namespace {

namespace schema = ledger::schema;
using ::testing::Contains;
using ::testing::HasSubstr;

// Two tasks, at the positions from 7 and from 22. The first has its block
// at 12.
class Verifier : public ::testing::Test {
 protected:
  std::string Check(const std::string& task_id = "") {
    VerifyOptions scoped = options;
    scoped.task_id = task_id;
    return Outcome(Verify(log, scoped));
  }

  std::string CheckQuickly() {
    VerifyOptions quick = options;
    quick.quick = true;
    return Outcome(Verify(log, quick));
  }

  // Returns the id of the task, whose last commit the honest ledger would
  // refuse.
  std::string Smuggle(const TaskWriter& task, Draft last, v1::Role signer) {
    for (const v1::AppendRequest& request : task.appends()) {
      log.Smuggle(request);
    }
    log.Smuggle(std::move(last).Sign(ledger.keys().at(signer)));
    return task.task_id();
  }

  ledger::Key BlobAt(uint64_t position) const {
    return schema::Blob(
        first,
        BlobsOf(Must(DecodeCommit(log.Commits()[position], position)).commit)[0]
            .hash());
  }

  TestLedger ledger;
  const std::string first = ledger.AddTask("first");
  const CheckpointNote midway = ledger.Latest();
  const std::string second = ledger.AddTask("second");
  const CheckpointNote latest = ledger.Latest();
  VerifyOptions options = ledger.Options();
  ForgedLog log{ledger};
};

TEST_F(Verifier, CountsAndSaysWhatItCouldNotShow) {
  v1::Verdict verdict = Must(Verify(log, {}));
  EXPECT_EQ(Outcome(verdict), "ok");
  EXPECT_EQ(verdict.commits(), 37);
  EXPECT_EQ(verdict.evidence(), 2);
  EXPECT_EQ(verdict.blobs(), 20);
  EXPECT_THAT(verdict.caveats(), Contains(HasSubstr("No root key was pinned")));
  EXPECT_THAT(verdict.caveats(), Contains(HasSubstr("No earlier checkpoint")));

  options.kept = {midway};
  verdict = Must(Verify(log, options));
  EXPECT_EQ(verdict.consistent_with(), 22);
  EXPECT_THAT(verdict.caveats(), ::testing::IsEmpty());
}

TEST_F(Verifier, OnlySinceSkipsHistoryAndSaysSo) {
  log.Put(CommitKey(12), log.Get(CommitKey(12)) + " ");
  options.kept = {midway};
  EXPECT_EQ(Check(), "edited at 12");
  options.since = midway;
  const v1::Verdict verdict = Must(Verify(log, options));
  EXPECT_EQ(verdict.commits(), 15);
  EXPECT_THAT(verdict.caveats(), Contains(HasSubstr("History was skipped")));
}

TEST_F(Verifier, AnEdit) {
  log.Put(CommitKey(12),
          absl::StrReplaceAll(log.Get(CommitKey(12)), {{"write", "wrote"}}));
  EXPECT_EQ(Check(), "edited at 12");
  EXPECT_EQ(CheckQuickly(), "edited at 12");
  EXPECT_EQ(Check(first), "edited at 12");
  EXPECT_EQ(Check(second), "ok");
}

TEST_F(Verifier, ADeletion) {
  log.Put(CommitKey(12), std::nullopt);
  EXPECT_EQ(Check(), "deleted at 12");
  EXPECT_EQ(CheckQuickly(), "deleted at 12");
  EXPECT_EQ(Check(first), "deleted at 12");
}

TEST_F(Verifier, ADeletionWithTheGapClosed) {
  for (uint64_t position = 12; position < 36; ++position) {
    log.Put(CommitKey(position), log.Get(CommitKey(position + 1)));
  }
  log.Put(CommitKey(36), std::nullopt);
  EXPECT_EQ(Check(), "deleted at 12");
}

TEST_F(Verifier, AReordering) {
  const std::string moved = log.Get(CommitKey(12));
  log.Put(CommitKey(12), log.Get(CommitKey(30)));
  log.Put(CommitKey(30), moved);
  EXPECT_EQ(Check(), "reordered at 12");
  EXPECT_EQ(CheckQuickly(), "reordered at 12");
}

TEST_F(Verifier, AReorderingThatTheOperatorSigned) {
  std::vector<v1::SignedCommit> commits = log.Commits();
  std::swap(commits[10], commits[11]);
  log.Rewrite(commits);
  EXPECT_EQ(Check(), "reordered at 10");
}

TEST_F(Verifier, ALostTail) {
  for (const uint64_t position : {35, 36}) {
    log.Put(CommitKey(position), std::nullopt);
  }
  EXPECT_EQ(Check(), "lost_tail at 35");
  EXPECT_EQ(CheckQuickly(), "lost_tail at 35");
}

TEST_F(Verifier, ARollbackThenAFork) {
  std::vector<v1::SignedCommit> commits = log.Commits();
  commits.resize(22);
  log.Rewrite(commits);
  EXPECT_EQ(Check(), "ok");  // Only a kept checkpoint can show it.
  options.kept = {latest};
  EXPECT_EQ(Check(), "rollback at 22");
  EXPECT_EQ(Check(first), "rollback at 22");

  for (int more = 0; more < 2; ++more) {
    const TaskWriter task = WholeTask(ledger.keys());
    for (const v1::AppendRequest& request : task.appends()) {
      log.Smuggle(request);
    }
    EXPECT_EQ(Check(), "fork at 37");
    EXPECT_EQ(CheckQuickly(), "fork at 37");
    EXPECT_EQ(Check(first), "fork at 37");
  }
}

TEST_F(Verifier, ABlockLeftOutByAnOperatorWithTheLogsKey) {
  std::vector<v1::SignedCommit> commits = log.Commits();
  commits.erase(commits.begin() + 12);
  log.Rewrite(commits);
  EXPECT_EQ(Check(), "broken_link at 12");
  EXPECT_EQ(Check(first), "broken_link at 12");
}

TEST_F(Verifier, ATaskWithNoSealIsOpen) {
  log.Put(schema::Topic(first) + schema::Number(21), std::nullopt);
  options.task_id = first;
  EXPECT_EQ(Must(Verify(log, options)).open_tasks(), 1);
}

TEST_F(Verifier, AnUnknownKey) {
  RoleKeys keys = ledger.keys();
  keys.at(v1::ROLE_GATEWAY) = SigningKey::Generate();
  log.Smuggle(TaskWriter(keys).appends()[0]);
  EXPECT_EQ(Check(), "unknown_key at 37");
}

TEST_F(Verifier, ARetiredKeyEvenIfItsRetirementIsNotListed) {
  Draft retirement("", {HashId({log.Commits()[5].data()})});
  retirement.commit().mutable_key_retirement()->set_key(
      ledger.keys().at(v1::ROLE_GATEWAY).public_key().ToString());
  log.Smuggle(std::move(retirement).Sign(ledger.keys().at(v1::ROLE_ROOT)));
  log.Smuggle(TaskWriter(ledger.keys()).appends()[0]);
  EXPECT_EQ(Check(), "retired_key at 38");
  log.Put(schema::Topic("keys") + schema::Number(37), std::nullopt);
  EXPECT_EQ(Check(), "broken_link at 37");
}

TEST_F(Verifier, AGatewayThatWritesTheExecutorsPart) {
  TaskWriter task(ledger.keys());
  Draft start = task.Next({task.Intend()});
  start.commit().mutable_step_start();
  Smuggle(task, std::move(start), v1::ROLE_GATEWAY);
  EXPECT_EQ(Check(), "wrong_role at 41");
}

TEST_F(Verifier, AnActionWithNoIntent) {
  const TaskWriter task(ledger.keys());
  Draft start = task.Next({task.trail().head().id});
  start.commit().mutable_step_start();
  Smuggle(task, std::move(start), v1::ROLE_EXECUTOR);
  EXPECT_EQ(Check(), "no_intent at 39");
}

TEST_F(Verifier, APublicationOfOtherBytesThanWereApproved) {
  TaskWriter task(ledger.keys());
  Smuggle(task, task.Publication(task.ProposeAndApprove("aaaa"), "bbbb"),
          v1::ROLE_GATEWAY);
  EXPECT_EQ(Check(), "no_approval at 43");
}

TEST_F(Verifier, ABlobThatIsEditedOrMissing) {
  log.Put(BlobAt(12), log.Get(BlobAt(12)) + "x");
  EXPECT_EQ(Check(), "edited_blob at 12");
  log.Put(BlobAt(12), std::nullopt);
  EXPECT_EQ(Check(), "missing_blob at 12");
}

TEST_F(Verifier, AnErasureCountsOnlyIfTheSignedTreeHoldsIt) {
  Draft draft(first);
  draft.commit().mutable_erasure();
  const v1::AppendRequest erasure =
      std::move(draft).Sign(ledger.keys().at(v1::ROLE_LEDGER));
  log.Put(BlobAt(12), std::nullopt);
  log.Put(schema::Erasures(first) + schema::Number(37), "");
  log.Put(CommitKey(37), LeafData(erasure.commit()));
  EXPECT_EQ(Check(), "missing_blob at 12");
  EXPECT_EQ(Check(first), "missing_blob at 12");

  log.Put(CommitKey(37), std::nullopt);
  log.Smuggle(erasure);
  const v1::Verdict verdict = Must(Verify(log, options));
  ASSERT_EQ(verdict.erased_size(), 1);
  EXPECT_EQ(verdict.erased(0).erased_at(), 37);
}

TEST_F(Verifier, OneBitOfAStoredTreeHash) {
  std::string hash = log.Get(schema::TreeNode(2, 3));
  hash[0] ^= 1;
  log.Put(schema::TreeNode(2, 3), hash);
  EXPECT_EQ(Check(), "edited_tree_hash at 12");
}

TEST_F(Verifier, AWitnessMustVouchForAllThatIsChecked) {
  const SigningKey key = SigningKey::Generate();
  const auto cosign = [&](const std::string& note) {
    log.cosigned.set_note(note + Must(Note::Parse(note))
                                     .Cosign("witness.invalid", key,
                                             absl::FromUnixSeconds(86'400)));
  };
  options.witnesses = {
      {"witness.invalid", key.public_key(), VerifierKey::Type::kWitness}};
  EXPECT_EQ(Check(), "not_cosigned at 0");
  cosign(midway.text);
  EXPECT_EQ(Check(), "not_cosigned at 22");
  EXPECT_EQ(Check(first), "ok");
  cosign(latest.text);
  EXPECT_EQ(Must(Verify(log, options)).cosignatures(0).time(),
            "1970-01-02T00:00:00.000Z");

  std::vector<v1::SignedCommit> commits = log.Commits();
  std::swap(commits[21], commits[22]);
  log.Rewrite(commits);
  EXPECT_EQ(Check(), "fork at 37");
}

// The indexes are left out: they are not evidence, and are made again from the
// log.
TEST_F(Verifier, EverySingleChangeToTheStoreIsCaught) {
  SCOPED_TRACE(SeedTrace(GTEST_FLAG_GET(random_seed)));
  std::mt19937 random(GTEST_FLAG_GET(random_seed));
  options.kept = {latest};
  for (const ledger::Table table :
       {ledger::Table::kLog, ledger::Table::kBlobs}) {
    const std::vector<ledger::Row> rows = log.Rows(table);
    for (const auto& [name, value] : rows) {
      if (name == schema::Format().name) continue;
      std::string flipped = value;
      char& byte = flipped[random() % value.size()];
      byte = static_cast<char>(byte ^ (1 << random() % 8));
      const std::vector<std::optional<std::string>> changes = {
          std::nullopt, flipped, value.substr(0, random() % value.size()),
          value + static_cast<char>(random()),
          rows[random() % rows.size()].value};
      for (const std::optional<std::string>& change : changes) {
        if (change == value) continue;
        log.Put({table, name}, change);
        const absl::StatusOr<v1::Verdict> verdict = Verify(log, options);
        EXPECT_TRUE(verdict.ok() && !verdict->ok())
            << name << ": " << Outcome(verdict);
      }
      log.Put({table, name}, value);
    }
  }
  EXPECT_EQ(Check(), "ok");
}

}  // namespace
}  // namespace agentvault::testing
