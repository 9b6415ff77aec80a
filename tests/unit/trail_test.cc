// Each rule in trail_rules.cc, and the state that a trail reports.

#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "gtest/gtest.h"
#include "lib/record/fault.h"
#include "tests/unit/trail_script.h"

namespace agentvault::testing {
namespace {

// Expands the upper-case names of common beginnings.
absl::StatusOr<Trail> Build(std::string script) {
  for (const auto& [name, meaning] :
       std::vector<std::pair<const char*, const char*>>{
           {"AGENT", "submit_agent claim call intent start"},
           {"CHECKED", "PATCHED patch_job start checked"},
           {"PATCHED", "submit_checked claim finish intent start result"},
           {"PUBLISHING", "APPROVED publish"},
           {"APPROVED", "PROPOSED approve"},
           {"PROPOSED", "FINISHED audit propose"},
           {"FINISHED", "CLAIMED finish"},
           {"RUNNING", "CLAIMED call intent start"},
           {"CLAIMED", "submit claim"}}) {
    absl::StrReplaceAll({{name, meaning}}, &script);
  }
  return RunScript(script);
}

struct Violation {
  const char* history;
  const char* next;
  // If either is set, `next` is allowed until it is changed in this way.
  const char* parents = nullptr;
  void (*edit)(v1::Commit&) = nullptr;
};

struct Rule {
  const char* message;
  std::vector<Violation> violations;
};

#define EDIT(statement) nullptr, [](v1::Commit& commit) { commit.statement; }

std::vector<Rule> Rules() {
  // clang-format off
  return {
    {"the step_start commit must cite its intent", {{"CLAIMED", "start"}, {"CLAIMED call intent", "start", "move"}}},
    {"the evidence commit must cite its intent", {{"RUNNING", "block", "step_start"}}},
    {"the egress_request commit must cite its intent", {{"RUNNING", "send", ""}}},
    {"the step_result commit must cite its intent", {{"RUNNING", "result", "step_start"}}},
    {"the model_reply commit must cite its intent", {{"CLAIMED ask", "reply", "submission"}}},
    {"the publication_result commit must cite its intent", {{"APPROVED", "published"}}},
    {"an approval of exactly the same change", {
      {"PROPOSED", "publish"},
      {"APPROVED", "publish", "head proposal"},
      {"APPROVED", "publish", EDIT(mutable_publication()->mutable_change()->set_tree("x"))},
      {"APPROVED", "publish", EDIT(mutable_publication()->mutable_change()->mutable_content()->set_hash("x"))}}},

    {"exactly one submission", {{"", "claim"}, {"submit", "submit"}, {"", "submit", "head"}}},
    {"either a chore or a command", {
      {"", "submit", EDIT(mutable_submission()->mutable_command())},
      {"", "submit", EDIT(mutable_submission()->clear_chore())}}},
    {"the task is being published", {
      {"PUBLISHING", "cancel"}, {"PUBLISHING published", "cancel"}, {"PUBLISHING stale", "cancel"}}},
    {"cancelled only once", {{"submit cancel", "cancel"}, {"submit failed", "cancel"}, {"CLAIMED", "cancel", "claim"}}},
    {"only a task that has ended can be erased", {{"CLAIMED", "erase"}, {"submit failed", "erase", "seal"}}},
    {"the task has ended", {
      {"CLAIMED failed", "call"}, {"CLAIMED failed", "ask"}, {"submit failed", "claim"},
      {"submit failed", "failed"}, {"APPROVED failed", "publish"}}},
    {"the task is cancelled", {
      {"CLAIMED cancel", "call"}, {"CLAIMED cancel", "ask"}, {"CLAIMED call cancel", "intent"},
      {"CLAIMED call intent cancel", "start"}, {"RUNNING cancel", "step_asks"}}},

    {"it is not the planner's turn", {
      {"submit", "call"}, {"exec claim", "call"}, {"RUNNING", "call"}, {"RUNNING", "ask"},
      {"CLAIMED call", "call"}, {"CLAIMED give_up", "plan"}, {"PROPOSED", "call"},
      {"FINISHED audit", "ask"}, {"CLAIMED call intent", "step_asks"}}},
    {"a mode and a decision", {
      {"CLAIMED", "call", EDIT(mutable_move()->clear_mode())},
      {"CLAIMED", "call", EDIT(mutable_move()->clear_decision())}}},
    {"a move must cite the commit that began this turn", {
      {"CLAIMED plan", "call", "submission"}, {"RUNNING result", "call", "move"}}},
    {"a model's move must cite", {
      {"CLAIMED", "model_call"},
      {"CLAIMED ask reply", "model_call", "cause"},
      {"CLAIMED ask reply", "model_call", "cause model_request"},
      {"CLAIMED ask reply", "model_call", "claim model_reply"},
      {"CLAIMED ask reply plan", "model_call"}}},
    {"must make their moves in order", {
      {"CLAIMED ask reply", "second_call"},
      {"CLAIMED ask reply plan", "second_call"},
      {"CLAIMED ask reply model_call intent interrupt restart", "second_call"},
      {"CLAIMED ask reply model_call intent interrupt summary", "second_call"},
      {"CLAIMED ask reply model_call intent interrupt ask reply", "second_call"},
      {"CLAIMED ask reply model_call intent interrupt second_call intent interrupt", "second_call"},
      {"CLAIMED ask reply model_call intent interrupt", "second_call", EDIT(mutable_move()->set_call_index(2))},
      {"CLAIMED ask reply model_call intent interrupt", "second_call", EDIT(mutable_move()->set_mode(v1::MODE_FIXED))}}},
    {"only messages that an earlier request has", {
      {"CLAIMED ask", "ask", EDIT(mutable_model_request()->set_kept_messages(1))},
      {"CLAIMED ask", "ask", EDIT(mutable_model_request()->set_continues("sha256:0"))},
      {"CLAIMED ask", "ask", nullptr, [](v1::Commit& commit) {
        commit.mutable_model_request()->set_continues(commit.parents(0));
        commit.mutable_model_request()->set_kept_messages(1);
      }}}},
    {"without its patch only if the executor produced none", {
      {"FINISHED intent start result audit", "propose_no_patch"},
      {"FINISHED intent interrupt audit", "propose_no_patch", EDIT(mutable_proposal()->mutable_change())},
      {"FINISHED intent start exit_1 audit", "propose_no_patch", EDIT(mutable_proposal()->mutable_patch())}}},
    {"a model request must cite", {
      {"CLAIMED", "ask", "claim"}, {"FINISHED", "ask", "submission"}, {"RUNNING result", "step_asks"}}},
    {"a request that has no reply yet", {
      {"CLAIMED ask reply", "reply"}, {"CLAIMED ask", "reply", "model_request model_request"}}},
    {"no proposal that awaits an audit", {
      {"CLAIMED", "audit"}, {"CLAIMED call", "audit"}, {"FINISHED hold", "audit"}, {"FINISHED intent", "audit"},
      {"FINISHED cancel", "audit"}, {"FINISHED failed", "audit"}, {"FINISHED restart", "audit"},
      {"CHECKED rework", "audit"}, {"CLAIMED", "rework"}, {"CHECKED audit", "rework"}}},
    {"an audit must have a verdict", {
      {"FINISHED", "audit", EDIT(mutable_audit()->clear_verdict())},
      {"FINISHED", "audit", "submission"},
      {"CLAIMED ask reply finish", "model_audit"}}},

    {"no gateway has claimed the task", {{"exec", "exec_intent"}}},
    {"numbered in order", {
      {"CLAIMED call", "intent", EDIT(mutable_step_intent()->set_number(2))},
      {"RUNNING result call", "intent", EDIT(mutable_step_intent()->set_number(1))}}},
    {"an exec task must have only one step", {
      {"exec claim exec_intent interrupt", "exec_intent"}, {"exec claim", "exec_intent", "head claim"}}},
    {"the planner's latest call", {
      {"CLAIMED", "exec_intent"}, {"CLAIMED plan", "intent"}, {"CLAIMED give_up", "intent"},
      {"RUNNING result", "intent"}, {"CLAIMED call restart", "intent"},
      {"RUNNING result call", "intent", "head move~"}}},
    {"a patch can be produced only", {{"submit_no_repo claim finish", "intent"}, {"FINISHED audit", "intent"}}},
    {"only in a task that has a set-up", {
      {"CLAIMED", "base_job"}, {"PATCHED audit", "patch_job"}, {"exec_checked claim exec_intent interrupt", "base_job"}}},
    {"a kind and a tree", {
      {"PATCHED", "base_job", EDIT(mutable_step_intent()->mutable_job()->clear_kind())},
      {"PATCHED", "base_job", EDIT(mutable_step_intent()->mutable_job()->set_check(1))},
      {"PATCHED", "patch_job", EDIT(mutable_step_intent()->mutable_job()->clear_check())}}},
    {"on the base must cite the submission", {{"PATCHED", "base_job", "head move"}}},
    {"the result that has the patch", {
      {"submit_checked claim call intent start result", "patch_job"}, {"PATCHED rework", "patch_job"},
      {"PATCHED rework finish", "patch_job"}, {"CHECKED", "patch_job"}}},
    {"must bind the results of its checks", {{"CHECKED audit", "propose"}}},
    {"the one that the executor checked", {
      {"CHECKED audit", "propose_checked", EDIT(mutable_proposal()->mutable_change()->set_tree("x"))}}},
    {"must cite exactly one step_intent", {
      {"RUNNING", "block", "step_start step_intent"}, {"CLAIMED", "claim", EDIT(mutable_genesis())}}},
    {"that has an agent must have a chore", {{"", "exec", EDIT(mutable_submission()->mutable_agent())}}},
    {"a job for the agent must", {
      {"submit_agent claim", "agent_job", "head claim"},
      {"submit_agent claim", "agent_job", EDIT(mutable_step_intent()->mutable_job()->set_kind(v1::Job::KIND_CHECK); commit.mutable_step_intent()->mutable_job()->set_check(1))}}},
    {"the programs commit must cite its intent", {{"AGENT", "programs", "step_start"}}},
    {"must continue the earlier lists", {
      {"RUNNING", "programs"}, {"submit_agent claim agent_job start", "programs"},
      {"AGENT programs", "programs", EDIT(mutable_programs()->set_earlier(0))},
      {"AGENT", "programs", EDIT(mutable_programs()->set_count(0))}}},
    {"count all of its step's programs", {
      {"AGENT programs programs", "result", EDIT(mutable_step_result()->set_programs(2))}}},
    {"can run only once", {{"RUNNING", "start"}, {"RUNNING result", "start"}}},
    {"the step was interrupted", {{"CLAIMED call intent interrupt", "start"}}},
    {"the step has not started", {{"CLAIMED call intent", "block"}, {"CLAIMED call intent", "result"}}},
    {"already has a result", {{"RUNNING result", "result"}, {"RUNNING result", "block"}}},
    {"must have a class", {{"RUNNING", "block", EDIT(mutable_evidence()->clear_class_())}}},
    {"a step's result must have an outcome", {{"RUNNING", "result", EDIT(mutable_step_result()->clear_outcome())}}},
    {"all of its step's evidence", {
      {"RUNNING block", "result", EDIT(mutable_step_result()->clear_evidence())},
      {"RUNNING block", "result", EDIT(mutable_step_result()->add_evidence())},
      {"RUNNING block block", "result", EDIT(mutable_step_result()->mutable_evidence()->SwapElements(0, 1))}}},
    {"only a running step", {
      {"CLAIMED call intent", "send"}, {"RUNNING cancel", "send"}, {"RUNNING result", "send"},
      {"RUNNING interrupt", "send"}, {"RUNNING", "send", "step_intent step_intent"}}},

    {"does not build on the task's latest commit", {{"RUNNING result", "claim", "claim"}, {"submit", "claim", ""}}},
    {"the open step's intent", {
      {"CLAIMED", "interrupt"}, {"RUNNING result", "interrupt"}, {"RUNNING interrupt", "interrupt"},
      {"RUNNING result call intent", "interrupt", "head step_intent~"}}},
    {"the previous step has not ended", {
      {"RUNNING", "intent"}, {"RUNNING", "restart"}, {"RUNNING", "failed"}, {"FINISHED intent", "propose"}}},
    {"exactly one parent", {
      {"CLAIMED", "claim", "head submission"}, {"CLAIMED", "restart", "head head"}, {"CLAIMED", "failed", "head head"}}},
    {"cannot restart", {{"PROPOSED", "restart"}}},

    {"the result that the planner finished with", {
      {"CLAIMED", "propose"}, {"CLAIMED call", "propose"}, {"PROPOSED", "propose"},
      {"FINISHED audit", "propose", EDIT(mutable_proposal()->mutable_content()->set_hash("x"))}}},
    {"the planner's final move and its audit", {
      {"FINISHED", "propose"}, {"FINISHED audit", "propose", "head move"},
      {"FINISHED audit restart finish", "propose"}}},
    {"the one that the executor produced", {
      {"FINISHED audit", "propose", EDIT(mutable_proposal()->mutable_patch())},
      {"FINISHED intent start exit_1 audit", "propose"},
      {"FINISHED intent start interrupt result audit", "propose"},
      {"FINISHED intent start result audit", "propose", EDIT(mutable_proposal()->clear_patch())},
      {"FINISHED intent start result restart finish audit", "propose", EDIT(mutable_proposal()->mutable_patch()->set_hash("p"))}}},

    {"the proposal of a task that is not cancelled", {
      {"FINISHED audit", "approve"}, {"PROPOSED cancel", "approve"}, {"PROPOSED", "approve", "head audit"}}},
    {"already been approved or rejected", {{"APPROVED", "approve"}, {"PROPOSED reject", "approve"}}},
    {"does not override the hold", {
      {"FINISHED hold propose", "override", EDIT(mutable_approval()->clear_overrides_hold())}}},
    {"does not acknowledge them", {
      {"RUNNING block result finish audit propose", "approve", EDIT(mutable_approval()->set_blocks_acknowledged(0))},
      {"RUNNING block result finish audit propose", "approve", EDIT(mutable_approval()->set_blocks_acknowledged(2))},
      {"RUNNING base_block result finish audit propose", "approve", EDIT(mutable_approval()->set_blocks_acknowledged(1))}}},
    {"nothing to publish", {{"FINISHED audit propose_text", "approve"}}},
    {"tree, base and destination", {
      {"CHECKED audit propose_checked", "approve", EDIT(mutable_approval()->mutable_change()->clear_checks())},
      {"PROPOSED", "approve", EDIT(mutable_approval()->mutable_change()->set_tree("x"))},
      {"PROPOSED", "approve", EDIT(mutable_approval()->mutable_change()->set_base("x"))},
      {"PROPOSED", "approve", EDIT(mutable_approval()->mutable_change()->mutable_destination()->set_hash("x"))}}},
    {"a proposal that awaits approval", {
      {"FINISHED audit propose_text", "reject"}, {"APPROVED", "reject"}, {"PROPOSED reject", "reject"},
      {"PROPOSED cancel", "reject"}, {"PROPOSED", "reject", "head"}}},
    {"cannot be published", {
      {"APPROVED cancel", "publish"}, {"PUBLISHING push_failed reject", "publish"},
      {"APPROVED", "publish", "head proposal approval"}}},
    {"published only once", {
      {"PUBLISHING", "publish"}, {"PUBLISHING published", "publish"}, {"PUBLISHING stale", "publish"}}},
    {"only one result", {
      {"PUBLISHING push_failed", "published"},
      {"PUBLISHING push_failed publish", "published", "head publication~"},
      {"PUBLISHING", "published", EDIT(mutable_publication_result()->clear_outcome())}}},

    {"counts or digest do not match", {
      {"CLAIMED", "failed", EDIT(mutable_seal()->set_commits(1))},
      {"RUNNING block result", "failed", EDIT(mutable_seal()->set_evidence(0))},
      {"CLAIMED", "failed", EDIT(mutable_seal()->set_digest("x"))}}},
    {"do not support the final state", {
      {"RUNNING result", "done"}, {"exec claim", "done"}, {"exec claim exec_intent interrupt", "done"},
      {"PROPOSED", "done"}, {"PUBLISHING", "done"}, {"PUBLISHING stale", "done"}, {"PUBLISHING push_failed", "done"},
      {"PROPOSED", "rejected"}, {"CLAIMED", "cancelled"},
      {"CLAIMED", "failed", EDIT(mutable_seal()->set_state(v1::TASK_STATE_RUNNING))}}},
  };
  // clang-format on
}

#undef EDIT

TEST(TrailRules, EachViolationIsRefusedByItsOwnRule) {
  for (const auto& [message, violations] : Rules()) {
    for (const auto& [history, next, parents, edit] : violations) {
      SCOPED_TRACE(absl::StrCat(history, " + ", next));
      const Trail trail = Must(Build(history));
      v1::Commit commit = NextCommit(trail, next);
      if (parents != nullptr || edit != nullptr) {
        EXPECT_EQ(trail.Check(commit), absl::OkStatus());
      }
      if (parents != nullptr) SetParents(trail, parents, commit);
      if (edit != nullptr) edit(commit);
      const absl::Status status = trail.Check(commit);
      EXPECT_TRUE(absl::IsFailedPrecondition(status) &&
                  absl::StrContains(status.message(), message))
          << "expected '" << message << "', got " << status;
    }
  }
}

TEST(TrailRules, AMissingIntentOrApprovalHasItsOwnFaultKind) {
  // The task has ended too, which would otherwise be the reason.
  const Trail trail = Must(Build("PROPOSED failed"));
  EXPECT_EQ(FaultOf(trail.Check(NextCommit(trail, "start"))).kind(),
            v1::Fault::KIND_NO_INTENT);
  EXPECT_EQ(FaultOf(trail.Check(NextCommit(trail, "publish"))).kind(),
            v1::Fault::KIND_NO_APPROVAL);
}

TEST(TrailRules, ACommitCannotAppearTwice) {
  Trail trail = Must(Build("CLAIMED ask"));
  const Record request = trail.records().back();
  EXPECT_EQ(trail.Check(request.commit), absl::OkStatus());
  EXPECT_EQ(trail.Add(request).code(), absl::StatusCode::kFailedPrecondition);
}

TEST(TrailRules, AnApproverMayEditTheText) {
  const Trail trail = Must(Build("PROPOSED"));
  v1::Commit approval = NextCommit(trail, "approve");
  approval.mutable_approval()->mutable_change()->mutable_content()->set_hash(
      "edited");
  EXPECT_EQ(trail.Check(approval), absl::OkStatus());
}

TEST(Trail, AcceptsEachLegalHistoryAndReportsItsState) {
  const std::vector<std::pair<const char*, const char*>> cases = {
      {"submit", "queued"},
      {"submit cancel", "queued"},
      {"RUNNING claim step_asks reply send block result", "running"},
      {"CLAIMED ask reply model_call intent interrupt call intent", "running"},
      {"FINISHED intent start exit_1 intent start result ask reply model_audit "
       "propose",
       "awaiting_approval"},
      {"FINISHED hold restart finish audit propose approve", "running"},
      {"FINISHED audit propose_text", "running"},
      {"PROPOSED claim", "awaiting_approval"},
      {"PROPOSED cancel", "running"},
      {"PUBLISHING push_failed", "awaiting_approval"},
      {"PUBLISHING push_failed publish", "running"},
      {"PUBLISHING push_failed cancel cancelled", "cancelled, closed"},
      {"PUBLISHING push_failed reject rejected", "rejected, closed"},
      {"PUBLISHING push_failed publish published done", "done, closed"},
      {"PUBLISHING duplicate done erase erase", "done, closed"},
      {"PUBLISHING stale failed", "failed, closed"},
      {"FINISHED audit propose_text done", "done, closed"},
      {"exec claim exec_intent start exit_1 done", "done, closed"},
      // A cancellation hides no evidence, and no model's reply.
      {"RUNNING cancel interrupt cancelled", "cancelled"},
      {"RUNNING cancel interrupt cancelled block result", "cancelled, closed"},
      {"CLAIMED ask cancel cancelled", "cancelled"},
      {"CLAIMED ask cancel cancelled reply", "cancelled, closed"},
  };
  for (const auto& [history, expected] : cases) {
    const absl::StatusOr<Trail> trail = Build(history);
    ASSERT_EQ(trail.status(), absl::OkStatus()) << history;
    EXPECT_EQ(NameOf(trail->state()) + (trail->closed() ? ", closed" : ""),
              expected)
        << history;
  }
}

TEST(Trail, ALateResultIsKeptButDoesNotBeginATurn) {
  const Trail trail = Must(Build("RUNNING interrupt block result"));
  EXPECT_EQ(trail.cause().id, IdIn(trail, "interruption"));
  EXPECT_EQ(trail.steps()[0].outcome(), v1::OUTCOME_EXITED);
  EXPECT_EQ(trail.blocks_to_acknowledge(), 1);
}

TEST(Trail, AnErasureCoversOnlyEarlierBlobs) {
  using Sizes = std::map<std::string, uint64_t>;
  Trail trail =
      Must(Build("FINISHED intent start interrupt failed erase result"));
  EXPECT_TRUE(trail.Blobs(/*erased=*/true).contains("f"));
  EXPECT_EQ(trail.Blobs(/*erased=*/false), (Sizes{{"p", 0}}));
  Must(AddCommit(trail, NextCommit(trail, "erase")));
  EXPECT_EQ(trail.Blobs(/*erased=*/false), Sizes());
}

}  // namespace
}  // namespace agentvault::testing
