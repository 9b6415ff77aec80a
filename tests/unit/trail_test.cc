#include <string>
#include <utility>

#include "absl/status/status.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/crypto/crypto.h"
#include "lib/record/commit.h"
#include "tests/support/matchers.h"
#include "tests/support/task_writer.h"

namespace agentvault::testing {
namespace {

class TrailRules : public ::testing::Test {
 protected:
  absl::Status Check(Draft& draft) const {
    return task.trail().Check(draft.commit());
  }

  void Cancel() {
    Draft draft = task.Next({task.trail().first().id});
    draft.commit().mutable_cancellation();
    task.Add(std::move(draft), v1::ROLE_GATEWAY);
  }

  const RoleKeys keys = {{v1::ROLE_GATEWAY, SigningKey::Generate()},
                         {v1::ROLE_PLANNER, SigningKey::Generate()},
                         {v1::ROLE_EXECUTOR, SigningKey::Generate()}};
  TaskWriter task{keys};
};

TEST_F(TrailRules, AGatewayCannotInventAStepOrAProposal) {
  Draft draft = task.Next({task.trail().head().id, task.trail().first().id});
  draft.commit().mutable_step_intent()->set_number(1);
  EXPECT_THAT(Check(draft), FailsWith("the planner's latest call"));
  draft.commit().mutable_proposal();
  EXPECT_THAT(Check(draft), FailsWith("what the planner finished with"));
}

TEST_F(TrailRules, TwoGatewaysCannotBothContinue) {
  Draft late = task.Next({task.trail().head().id});
  late.commit().mutable_claim();
  EXPECT_THAT(Check(late), IsOk());
  task.Step();
  EXPECT_THAT(Check(late), FailsWith("head"));
}

TEST_F(TrailRules, AnIntentRunsOnce) {
  Draft again = task.Next({task.Intend()});
  again.commit().mutable_step_start();
  task.Start();
  EXPECT_THAT(Check(again), FailsWith("runs once"));
}

TEST_F(TrailRules, AResultCannotLeaveOutABlock) {
  Draft result = task.Next({task.Intend()});
  task.Start();
  task.Block();
  result.commit().mutable_step_result()->set_outcome(v1::OUTCOME_EXITED);
  EXPECT_THAT(Check(result), FailsWith("all of its step's evidence"));
}

TEST_F(TrailRules, ASealCountsEveryCommitAndClaimsNoMore) {
  task.Step();
  Draft seal = task.Next({task.trail().head().id});
  (*seal.commit().mutable_seal() = task.trail().NextSeal())
      .set_state(v1::TASK_STATE_DONE);
  EXPECT_THAT(Check(seal), FailsWith("do not bear out"));
  seal.commit().mutable_seal()->set_state(v1::TASK_STATE_FAILED);
  EXPECT_THAT(Check(seal), IsOk());
  task.AskModel();
  EXPECT_THAT(Check(seal), FailsWith("does not count"));
}

TEST_F(TrailRules, ACancellationHidesNoEvidence) {
  const std::string intent = task.Intend();
  task.Start();
  Cancel();
  Draft interruption = task.Next({task.trail().head().id, intent});
  interruption.commit().mutable_interruption();
  task.Add(std::move(interruption), v1::ROLE_GATEWAY);
  task.Seal(v1::TASK_STATE_CANCELLED);
  EXPECT_FALSE(task.trail().closed());

  task.Block();
  task.Report();
  EXPECT_TRUE(task.trail().closed());
  EXPECT_EQ(task.trail().evidence_count(), 1);
}

TEST_F(TrailRules, NothingIsSentForAStepThatIsNotRunning) {
  Draft request = task.Next({task.Intend()});
  request.commit().mutable_egress_request();
  EXPECT_THAT(Check(request), FailsWith("only a running step"));
  task.Start();
  EXPECT_THAT(Check(request), IsOk());
  Cancel();
  EXPECT_THAT(Check(request), FailsWith("only a running step"));
}

TEST_F(TrailRules, AProposalNeedsItsAuditAndCannotBringItsOwnPatch) {
  Draft move = task.Next({task.trail().cause().id});
  move.commit().mutable_move()->set_mode(v1::MODE_MOCK);
  move.commit().mutable_move()->mutable_finish();
  const std::string finish = task.Add(std::move(move), v1::ROLE_PLANNER);
  Draft proposal = task.Next({task.trail().head().id, finish});
  proposal.commit().mutable_proposal();
  EXPECT_THAT(Check(proposal), FailsWith("its audit"));

  Draft audit = task.Next({finish});
  audit.commit().mutable_audit()->set_verdict(v1::Audit::VERDICT_HOLD);
  Draft second_opinion = audit;
  proposal.commit().add_parents(task.Add(std::move(audit), v1::ROLE_PLANNER));
  EXPECT_THAT(Check(second_opinion), FailsWith("no finish to audit"));
  EXPECT_THAT(Check(proposal), IsOk());
  *proposal.commit().mutable_proposal()->mutable_patch() =
      proposal.AddBlob("diff");
  EXPECT_THAT(Check(proposal), FailsWith("the one that the executor made"));
}

TEST_F(TrailRules, AHoldMustBeOverriddenInSoManyWords) {
  const std::string proposal =
      task.Propose("Trust me.", v1::Audit::VERDICT_HOLD);
  Draft approval = task.Next({proposal, proposal});
  approval.commit().mutable_approval();
  EXPECT_THAT(Check(approval), FailsWith("holds the proposal"));
  approval.commit().mutable_approval()->set_overrides_hold(true);
  EXPECT_THAT(Check(approval), IsOk());
}

TEST_F(TrailRules, OnlyTheApprovedChangeIsPublished) {
  task.Propose();
  const std::string approval = task.Approve("aaaa");
  Draft same = task.Publication(approval, "aaaa");
  Draft other = task.Publication(approval, "bbbb");
  EXPECT_THAT(Check(same), IsOk());
  EXPECT_THAT(Check(other), FailsWith("the very same change"));
  Cancel();
  EXPECT_THAT(Check(same), FailsWith("publishes nothing"));
}

}  // namespace
}  // namespace agentvault::testing
