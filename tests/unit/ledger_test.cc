#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <string>
#include <thread>

#include "absl/status/status.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/access/bootstrap.h"
#include "lib/audit/verifier.h"
#include "lib/base/files.h"
#include "lib/base/time.h"
#include "lib/crypto/crypto.h"
#include "lib/record/commit.h"
#include "lib/tlog/known_checkpoints.h"
#include "lib/tlog/merkle.h"
#include "lib/tlog/signed_note.h"
#include "services/ledger/store/schema.h"
#include "tests/support/forged_log.h"
#include "tests/support/matchers.h"
#include "tests/support/must.h"
#include "tests/support/scratch.h"
#include "tests/support/task_writer.h"
#include "tests/support/test_ledger.h"

namespace agentvault::testing {
namespace {

bool Proves(const v1::GetInclusionProofsResponse& reply, uint64_t position,
            const v1::SignedCommit& commit, const Checkpoint& checkpoint) {
  const auto& hashes = reply.proofs(0).hashes();
  return merkle::VerifyInclusion(position, checkpoint.size, LeafHashOf(commit),
                                 {hashes.begin(), hashes.end()},
                                 checkpoint.root);
}

TEST(Ledger, ARepeatedAppendIsHarmless) {
  const TestLedger ledger;
  const TaskWriter task = WholeTask(ledger.keys());
  ledger.Append(task.appends());
  const uint64_t size = ledger->size();
  EXPECT_EQ(Must(ledger->Append(task.appends()[1])).position(),
            kFirstCommits + 1);
  EXPECT_EQ(ledger->size(), size);
}

TEST(Ledger, RefusesWhatWouldNotVerify) {
  const TestLedger ledger;
  const TaskWriter task(ledger.keys());
  const v1::AppendRequest& good = task.appends()[0];
  const auto signed_by = [&](const SigningKey& key) {
    v1::AppendRequest request = good;
    *request.mutable_commit() = SignCommit(task.trail().first().commit, key);
    return ledger->Append(request);
  };
  EXPECT_THAT(signed_by(SigningKey::Generate()), FailsWith("has not granted"));
  EXPECT_THAT(signed_by(ledger.keys().at(v1::ROLE_PLANNER)),
              FailsWith("may not write"));
  EXPECT_THAT(ledger->Append(task.appends()[1]), FailsWith("comes first"));

  v1::AppendRequest bad = good;
  bad.mutable_blobs(0)->set_content("another text");
  EXPECT_THAT(ledger->Append(bad), FailsWith("missing from the request"));
  bad.mutable_commit()->mutable_signature()->front() ^= 1;
  EXPECT_THAT(ledger->Append(bad), FailsWith("signature"));

  EXPECT_EQ(ledger->size(), kFirstCommits);
  EXPECT_THAT(ledger->Append(good), IsOk());
}

TEST(Ledger, ALeaseKeepsOtherGatewaysOut) {
  const TestLedger ledger;
  const TaskWriter task(ledger.keys());
  Must(ledger->Append(task.appends()[0]));
  v1::AcquireLeaseRequest lease;
  lease.set_task_id(task.task_id());
  lease.set_holder("first");
  Must(ledger->AcquireLease(lease));

  v1::AppendRequest claim = task.appends()[1];
  claim.set_lease_holder("second");
  EXPECT_THAT(ledger->Append(claim),
              HasCode(absl::StatusCode::kFailedPrecondition));
  claim.set_lease_holder("first");
  EXPECT_THAT(ledger->Append(claim), IsOk());
}

TEST(Ledger, ProofsFitTheirOwnCheckpointDuringAppends) {
  const TestLedger ledger;
  std::atomic<int> writing = 4;
  std::array<std::jthread, 4> writers;
  for (std::jthread& writer : writers) {
    writer = std::jthread([&] {
      for (int i = 0; i < 5; ++i) ledger.AddTask();
      --writing;
    });
  }
  do {
    const uint64_t position = ledger->size() - 1;
    v1::GetInclusionProofsRequest request;
    request.add_positions(position);
    const auto reply = Must(ledger->GetInclusionProofs(request));
    EXPECT_TRUE(Proves(reply, position,
                       Must(ledger->reader().EntryAt(position)).commit(),
                       Must(Checkpoint::Parse(reply.checkpoint().note()))));
    EXPECT_EQ(Outcome(Verify(*ledger, ledger.Options())), "ok");
  } while (writing > 0);
}

TEST(Ledger, AnotherLogsProofFails) {
  const TestLedger ours;
  const TestLedger theirs;
  v1::GetInclusionProofsRequest request;
  request.add_positions(3);
  const auto reply = Must(theirs->GetInclusionProofs(request));
  const v1::SignedCommit commit = Must(theirs->reader().EntryAt(3)).commit();
  EXPECT_TRUE(Proves(reply, 3, commit, theirs.Latest().checkpoint));
  EXPECT_FALSE(Proves(reply, 3, commit, ours.Latest().checkpoint));

  // Nor does our checkpoint vouch for their whole store.
  TestLedger impostor;
  ForgedLog log(impostor);
  log.Put(ledger::schema::Checkpoint(), ours.Latest().text);
  EXPECT_EQ(Outcome(Verify(log, {})), "bad_checkpoint");
  EXPECT_EQ(Outcome(Verify(log, ours.Options())), "wrong_root at 0");
}

TEST(Ledger, OrderFollowsPositionWhenTheClockGoesBack) {
  TestLedger ledger;
  const absl::Time now = absl::Now() + absl::Hours(24);
  const std::string first = ledger.AddTask("first", Timestamp(now));
  Must(ledger.Reopen());
  const std::string second =
      ledger.AddTask("second", Timestamp(now - absl::Hours(1)));

  const auto newest_first = Must(ledger->ListTaskEntries({})).tasks();
  EXPECT_EQ(newest_first[0].task_id(), second);
  EXPECT_EQ(newest_first[1].task_id(), first);

  // A night's range does not stop where the clock jumped.
  VerifyOptions options = ledger.Options();
  options.time.set_from(Timestamp(now - absl::Minutes(5)));
  const v1::Verdict verdict = Must(Verify(*ledger, options));
  EXPECT_EQ(Outcome(verdict), "ok");
  EXPECT_EQ(verdict.range().end(), ledger->size());
}

TEST(Ledger, TheFirstRootKeyVerifiesEverythingAfterRotations) {
  TestLedger ledger;
  VerifyOptions options = ledger.Options();
  const RoleKeys day_one = ledger.keys();
  for (int round = 0; round < 2; ++round) {
    ledger.AddTask();
    options.kept.push_back(ledger.Latest());
    for (const v1::Role role : kKeyRoles) ledger.Rotate(role);
  }
  Must(ledger.Reopen());
  ledger.AddTask();
  EXPECT_EQ(Outcome(Verify(*ledger, options)), "ok");
  EXPECT_THAT(ledger->Append(TaskWriter(day_one).appends()[0]),
              FailsWith("retired at position"));
}

TEST(Ledger, NeverRetiresTheKeyThatItSignsWith) {
  const TestLedger ledger;
  v1::Commit commit;
  commit.mutable_key_retirement()->set_key(
      ledger.keys().at(v1::ROLE_LOG).public_key().ToString());
  EXPECT_THAT(ledger.AppendAsRoot(commit), FailsWith("still signing"));
}

TEST(Ledger, AStoreBehindAKnownCheckpointIsReadOnly) {
  TestLedger ledger;
  const Scratch copy;
  ledger.AddTask();
  ledger.Close();
  std::filesystem::copy(ledger.settings().LedgerDirectory(),
                        copy.path() / "ledger");
  Must(ledger.Reopen());
  ledger.AddTask();
  ledger.Close();
  Must(RemoveTree(ledger.settings().LedgerDirectory()));
  Must(Rename(copy.path() / "ledger", ledger.settings().LedgerDirectory()));

  Must(ledger.Reopen());
  EXPECT_EQ(LostRange(ledger->GetStatus().shortfall()), "22-37");
  EXPECT_THAT(ledger->Append(TaskWriter(ledger.keys()).appends()[0]),
              FailsWith("read-only"));
}

TEST(Ledger, ALogThatNamesALossPublishesOnlyOnceReconciled) {
  const TestLedger ledger(
      {.loss = LossUpTo({"old.invalid", 35, Sha256({"root"})}, 21)});
  TaskWriter task(ledger.keys());
  task.Add(task.Publication(task.ProposeAndApprove("aaaa"), "aaaa"),
           v1::ROLE_GATEWAY);
  ledger.Append({task.appends().begin(), task.appends().end() - 1});
  EXPECT_THAT(ledger->Append(task.appends().back()),
              FailsWith("until the lost range is reconciled"));

  v1::Commit reconciliation;
  reconciliation.mutable_reconciliation();
  Must(ledger.AppendAsRoot(reconciliation));
  EXPECT_THAT(ledger->Append(task.appends().back()), IsOk());

  VerifyOptions options = ledger.Options();
  EXPECT_EQ(Outcome(Verify(*ledger, options)), "lost_range at 0");
  options.accepts_loss = AcceptAnyLoss;
  EXPECT_EQ(Outcome(Verify(*ledger, options)), "ok");
  const Checkpoint later{"old.invalid", 36, Sha256({"later"})};
  options.kept = {Must(CheckpointNote::Parse(
      Note::Sign(later.ToString(), later.origin, SigningKey::Generate())))};
  EXPECT_EQ(Outcome(Verify(*ledger, options)), "lost_range at 0");
}

TEST(Ledger, ALeaseExpiresEvenIfTheClockWasSetBack) {
  const TestLedger ledger;
  v1::AcquireLeaseRequest lease;
  lease.set_task_id(NewUuid());
  lease.set_holder("second");
  for (const int seconds_left : {-1, 10, 3600}) {
    const uint64_t expiry =
        absl::ToUnixMillis(absl::Now() + absl::Seconds(seconds_left));
    Must(ledger->store().Write({{ledger::schema::Leases() + lease.task_id(),
                                 "first" + ledger::schema::Number(expiry)}},
                               ledger::Durability::kBuffered));
    EXPECT_EQ(ledger->AcquireLease(lease).ok(), seconds_left != 10)
        << seconds_left;
  }
}

TEST(Ledger, ARevokedKeyIsACaveatAndIsNeverGrantedAgain) {
  const TestLedger ledger;
  const std::string key =
      ledger.keys().at(v1::ROLE_PLANNER).public_key().ToString();
  v1::Commit commit;
  commit.mutable_key_retirement()->set_key(key);
  commit.mutable_key_retirement()->set_revoked(true);
  Must(ledger.AppendAsRoot(commit));
  EXPECT_TRUE(
      Must(Verify(*ledger, ledger.Options()))
          .caveats()
          .rbegin()
          ->starts_with(
              "The planner key that signed from position 4 to 7 was revoked"));

  commit.mutable_key_grant()->set_key(key);
  commit.mutable_key_grant()->set_role(v1::ROLE_EXECUTOR);
  EXPECT_THAT(ledger.AppendAsRoot(commit), FailsWith("never used"));
}

}  // namespace
}  // namespace agentvault::testing
