// Nothing is published until a person approves those exact bytes, and then
// once.

#include "services/gateway/gate/gate.h"

#include <string>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/matchers.h"
#include "tests/support/must.h"
#include "tests/support/vault/test_vault.h"

namespace agentvault::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Gate : public ::testing::Test {
 protected:
  std::string Review(const std::string& summary = "Fine.") {
    const v1::Task task = vault.Review({Finish(summary)});
    EXPECT_EQ(task.state(), v1::TASK_STATE_AWAITING_APPROVAL) << task.error();
    return task.task_id();
  }
  v1::PreviewResponse Preview(const std::string& id,
                              const Json& edits = Json::object()) const {
    TaskReader task = Must(vault.gateway().Read(id));
    return Must(gateway::Preview(
        vault.gateway(), task, Must(ParseJsonAs<v1::Edits>(DumpJson(edits)))));
  }
  // Approves and runs it, and returns the publication's outcome.
  std::string Publish(const std::string& id) {
    Must(vault.Approve(id));
    return NameOf(vault.Run(id).publication().outcome());
  }

  TestVault vault;
};

TEST_F(Gate, PublishesWhatWasPreviewedOnlyAfterApproval) {
  const std::string id = Review();
  const v1::PreviewResponse preview = Preview(id);
  EXPECT_EQ(Preview(id).digest(), preview.digest());
  vault.Run(id);
  EXPECT_EQ(vault.forge.posts, 0);

  Must(vault.Approve(id, {{"digest", preview.digest()}}));
  EXPECT_EQ(vault.Run(id).state(), v1::TASK_STATE_DONE);
  EXPECT_THAT(vault.forge.reviews, ElementsAre(preview.outgoing().body()));
  EXPECT_THAT(vault.Approve(id), FailsWith("approved already"));
}

TEST_F(Gate, ARejectedOrCancelledTaskCannotBeApproved) {
  const std::string rejected = Review();
  Must(vault.Reject(rejected));
  EXPECT_THAT(vault.Approve(rejected), FailsWith("does not await approval"));
  EXPECT_EQ(vault.Run(rejected).state(), v1::TASK_STATE_REJECTED);
  const std::string cancelled = Review();
  vault.Cancel(cancelled);
  EXPECT_THAT(vault.Approve(cancelled), FailsWith("does not await approval"));
  EXPECT_EQ(vault.Run(cancelled).state(), v1::TASK_STATE_CANCELLED);
  EXPECT_EQ(vault.forge.posts, 0);
}

TEST_F(Gate, EditsNeedTheDigestOfTheirOwnPreview) {
  const std::string id = Review();
  const Json edits = {{"summary", "Ping @all"}};
  const std::string digest = Preview(id, edits).digest();
  EXPECT_THAT(vault.Approve(id, {{"edits", edits}}),
              FailsWith("previewed first"));
  EXPECT_THAT(vault.Approve(id, {{"digest", digest}}),
              FailsWith("changed after"));
  EXPECT_THAT(
      vault.Approve(id, {{"digest", digest}, {"edits", {{"summary", "B"}}}}),
      FailsWith("changed after"));
  Must(vault.Approve(id, {{"digest", digest}, {"edits", edits}}));
  vault.Run(id);
  EXPECT_THAT(vault.forge.reviews, ElementsAre(HasSubstr("Ping @all")));
}

TEST_F(Gate, ANoteAndAnEditedTextAreKeptWholeOrRefused) {
  const std::string id = vault.Propose(NewFile("b", "x")).task_id();
  const auto summary = [](size_t size) {
    return Json{{"summary", std::string(size, 'Z')}};
  };
  const auto approve = [&](size_t size) {
    return vault.Approve(id, {{"edits", summary(size)}});
  };
  EXPECT_EQ(
      std::ranges::count(Preview(id, summary(62'000)).outgoing().body(), 'Z'),
      62'000);
  EXPECT_THAT(approve(62'001), FailsWith("limit of 62000 bytes"));
  // Edits are measured as protobuf, in which this field takes four bytes more.
  EXPECT_THAT(approve(256 * 1024 - 4), FailsWith("limit of 62000 bytes"));
  EXPECT_THAT(approve(256 * 1024 - 3), FailsWith("limit of 256 KiB"));

  const std::string note(4096, 'x');
  EXPECT_THAT(vault.Approve(id, {{"note", note + "x"}}),
              FailsWith("limit of 4096"));
  EXPECT_THAT(vault.Reject(id, note + "x"), FailsWith("limit of 4096"));
  Must(vault.Approve(id, {{"note", note}}));
  EXPECT_EQ(vault.View(id).decision().note(), note);
  const std::string other = Review();
  Must(vault.Reject(other, note));
  EXPECT_EQ(vault.View(other).decision().note(), note);
}

TEST_F(Gate, BlocksAndAHoldMustEachBeAcknowledged) {
  vault.blocks = true;
  const std::string id = Review("Hidden\u200btext.");
  EXPECT_THAT(vault.Approve(id, {{"override_hold", true}}),
              FailsWith("2 blocks"));
  EXPECT_THAT(vault.Approve(id, {{"acknowledge_blocks", true}}),
              FailsWith("holds"));
  EXPECT_THAT(vault.Approve(
                  id, {{"acknowledge_blocks", true}, {"override_hold", true}}),
              IsOk());
}

TEST_F(Gate, ACredentialInTheEditsNeedsAnOverride) {
  const std::string id = Review();
  const Json edits = {{"summary", "Use ghp_" + std::string(36, 'k')}};
  Json request = {{"edits", edits}, {"digest", Preview(id, edits).digest()}};
  EXPECT_THAT(vault.Approve(id, request), FailsWith("has a credential"));
  request["override_hold"] = true;
  EXPECT_THAT(vault.Approve(id, request), IsOk());
}

TEST_F(Gate, ASignatureThatIsRequiredLaterStillStopsThePublication) {
  const std::string approved = Review();
  Must(vault.Approve(approved));
  vault.Write("gateway.toml", "approval.require_signature = true");
  EXPECT_THAT(vault.Run(approved).publication().detail(),
              HasSubstr("signed approval"));
  const std::string id = Review();
  vault.Write("gateway.toml", "approval.require_signature = true");
  EXPECT_THAT(vault.Approve(id), FailsWith("must be signed"));
  EXPECT_EQ(vault.forge.posts, 0);
}

TEST_F(Gate, AReviewOfAMovedOrClosedPullRequestIsStale) {
  const std::string moved = Review();
  vault.forge.pull.head = std::string(40, 'b');
  EXPECT_EQ(Publish(moved), "stale");
  EXPECT_THAT(vault.View(moved).error(), HasSubstr("moved to bbbb"));
  const std::string closed = Review();
  vault.forge.pull.open = false;
  EXPECT_EQ(Publish(closed), "stale");
  EXPECT_EQ(vault.forge.posts, 0);
}

TEST_F(Gate, TheSameReviewIsPostedOnce) {
  EXPECT_EQ(Publish(Review()), "published");
  EXPECT_EQ(Publish(Review()), "duplicate");
  EXPECT_EQ(vault.forge.posts, 1);
}

TEST_F(Gate, AWriteWithNoAnswerIsLookedForAndNotRepeated) {
  std::string sent;
  vault.forge.on_post = [&](const std::string& body) {
    sent = body;
    vault.time.elapsed += std::chrono::seconds(20);
    return Unavailable("HTTP 504");
  };
  vault.time.on_sleep = [&] {
    if (vault.time.elapsed > std::chrono::seconds(50))
      vault.forge.reviews = {sent};
  };
  EXPECT_EQ(Publish(Review()), "published");
  EXPECT_EQ(vault.forge.posts, 1);
}

TEST_F(Gate, ALostWriteIsSentAgainOnlyIfAPersonSaysSo) {
  const auto post = std::exchange(
      vault.forge.on_post, [](const auto&) { return Unavailable("HTTP 502"); });
  const std::string id = Review();
  EXPECT_EQ(Publish(id), "failed");
  EXPECT_EQ(vault.Run(id).state(), v1::TASK_STATE_AWAITING_APPROVAL);
  EXPECT_EQ(vault.forge.posts, 1);

  vault.forge.on_post = post;
  TaskReader task = Must(vault.gateway().Read(id));
  Must(gateway::RetryPublication(vault.gateway(), task));
  EXPECT_EQ(vault.Run(id).state(), v1::TASK_STATE_DONE);
  EXPECT_EQ(vault.forge.reviews.size(), 1);
}

TEST_F(Gate, AGatewayThatStopsInMidWriteIsNotRepeatedByTheNext) {
  vault.forge.on_post = [&](const std::string&) {
    vault.stop.request_stop();
    return Unavailable("stopping");
  };
  const std::string id = Review();
  EXPECT_EQ(Publish(id), "unspecified");
  EXPECT_THAT(vault.Run(id).publication().detail(),
              HasSubstr("may still arrive"));
  EXPECT_EQ(vault.forge.posts, 1);
}

TEST_F(Gate, ANewerProposalSupersedesTheOlderUnlessItStoppedEarly) {
  const std::string older = Review();
  vault.Review({Shell("true")});
  EXPECT_EQ(vault.View(older).state(), v1::TASK_STATE_AWAITING_APPROVAL);
  const std::string newer = Review();
  EXPECT_EQ(vault.View(older).state(), v1::TASK_STATE_CANCELLED);
  EXPECT_EQ(vault.View(older).superseded_by(), newer);
}

// The rest use real Git repositories.

TEST_F(Gate, AFindingsPathCannotCloseAnIssue) {
  vault.patch = NewFile("b", "x");
  const std::string id =
      vault
          .Work({Shell("edit"), Call("finish", R"({"summary": "A.", "findings":
      [{"path": "Fixes #1", "line": 1, "severity": "info", "message": "A."}]})")})
          .task_id();
  EXPECT_THAT(vault.Approve(id), FailsWith("a forge obeys"));
  const Json edits = {{"dropped", Json::array({1})}};
  EXPECT_THAT(vault.Approve(id, {{"edits", edits},
                                 {"digest", Preview(id, edits).digest()}}),
              IsOk());
}

TEST_F(Gate, PurgedHistoryIsNotPushedBack) {
  vault.InRepo(
      "git switch -qc topic; echo 1 > leak; save; echo 2 > more; save; git "
      "switch -q main");
  const std::string id =
      vault
          .Propose(NewFile("b", "x"),
                   {{"task", "tidy up"}, {"base", "main"}, {"head", "topic"}})
          .task_id();
  vault.InRepo("git branch -qD topic");
  EXPECT_EQ(Publish(id), "stale");
  EXPECT_EQ(vault.InRepo("git branch --list 'agent-vault/*'"), "");
}

TEST_F(Gate, WorkOnATagOrAnotherBranchSupersedesNothing) {
  const std::string on_main = vault.Propose(NewFile("b", "x")).task_id();
  vault.InRepo(
      "git branch release; git switch -q --detach; echo 1 > fix; save; git tag "
      "v1\n"
      "git switch -q main; for n in $(seq 10); do echo $n > later; save; done");
  const std::string on_tag =
      vault.Propose(NewFile("c", "x"), {{"task", "tidy up"}, {"head", "v1"}})
          .task_id();
  const std::string on_release =
      vault
          .Propose(NewFile("d", "x"),
                   {{"task", "tidy up"}, {"base", "release"}})
          .task_id();
  for (const std::string& id : {on_release, on_tag, on_main})
    EXPECT_EQ(Publish(id), "published");
}

}  // namespace
}  // namespace agentvault::testing
