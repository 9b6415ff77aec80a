#include "services/planner/agent/proposal.h"

#include <csignal>
#include <string>

#include "absl/strings/match.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/base/proto_json.h"
#include "lib/catalog/catalog.h"
#include "services/planner/agent/finding_paths.h"
#include "services/planner/agent/functions.h"
#include "tests/support/must.h"

namespace agentvault::planner {
namespace {

using ::testing::HasSubstr;
using testing::Must;
using ::testing::StartsWith;

constexpr const char* kFlaw = R"({"summary": "1 finding.", "examined": ["All."],
  "findings": [{"path": "a.py", "line": 1, "severity": "high", "rule": "r"}]})";
constexpr const char* kClean = R"({"summary": "No findings."})";

Action Reported(const std::string& tool, const std::string& output,
                bool fixed) {
  return {.decision = {v1::Move::kCall, "{}", tool},
          .succeeded = true,
          .report = output,
          .fixed = fixed};
}

History Planned(const std::string& chore) {
  History history;
  history.chore = Must(ChooseChore(ShippedCatalog(), chore, ""));
  history.limits.set_steps(10);
  return history;
}

Decision Decide(const History& history, const ToolCall& call,
                uint64_t window_tokens = 32768) {
  return DecideNext(
      history, Transcript(history, Window::Of(LlmSettings(), window_tokens)),
      {.said = {.calls = {call}}});
}

v1::Proposal Finish(const History& history, const std::string& arguments,
                    uint64_t window_tokens = 32768) {
  return Must(ParseJsonAs<v1::Proposal>(
      Decide(history, {"", "finish", arguments}, window_tokens).content));
}

TEST(Conclude, AFixedStepsReportIsFinalAndComesFirst) {
  History history = Planned("review");
  history.actions.push_back(Reported("scan_diff", kFlaw, true));
  history.actions.push_back(Reported("scan_diff", kClean, false));
  const v1::Proposal proposal = Finish(history, R"({"summary": "LGTM"})");
  EXPECT_EQ(proposal.summary(), "1 finding.\n\nFrom the model:\n\nLGTM");
  EXPECT_EQ(proposal.findings_size(), 1);
  EXPECT_TRUE(proposal.incomplete().empty());
}

Action Tried(uint32_t step, const std::string& tree, uint32_t exit_code) {
  return {.decision = {v1::Move::kCall,
                       DumpJson({{"tree", tree}, {"command", "prove"}}),
                       "run_trial"},
          .step = step,
          .outcome = v1::OUTCOME_EXITED,
          .succeeded = exit_code == 0,
          .exit_code = exit_code};
}

TEST(Conclude, AReproductionMustPassOnTheBaseAndFailOnTheHeadEveryTime) {
  const auto is_reproduced = [](std::vector<Action> trials) {
    History history = Planned("review");
    history.actions = std::move(trials);
    const v1::Proposal proposal = Finish(history, R"({"summary": "One.",
        "findings": [{"path": "a.py", "line": 1, "severity": "low",
                      "message": "A flaw.", "reproduction_step": 1}]})");
    return proposal.findings().at(0).has_reproduction();
  };
  const Action on_base = Tried(2, "base", 0);
  EXPECT_TRUE(is_reproduced({Tried(1, "head", 1), on_base}));
  EXPECT_TRUE(is_reproduced({Tried(1, "head", 139), on_base}));
  EXPECT_FALSE(is_reproduced({}));
  EXPECT_FALSE(is_reproduced({Tried(1, "head", 1)}));
  EXPECT_FALSE(is_reproduced({Tried(1, "base", 0)}));
  EXPECT_FALSE(is_reproduced({Tried(1, "head", 1), Tried(2, "base", 1)}));
  EXPECT_FALSE(
      is_reproduced({Tried(1, "head", 1), on_base, Tried(3, "head", 0)}));
  Action crash = Tried(1, "head", 1);
  crash.outcome = v1::OUTCOME_SIGNALED;
  crash.signal = SIGSEGV;
  EXPECT_TRUE(is_reproduced({crash, on_base}));
  crash.signal = SIGKILL;
  EXPECT_FALSE(is_reproduced({crash, on_base}));
  // The set-up failed, or the program is missing.
  EXPECT_FALSE(is_reproduced({Tried(1, "head", 125), on_base}));
  EXPECT_FALSE(is_reproduced({Tried(1, "head", 127), on_base}));
}

v1::Finding Backed(const History& history, const std::string& message) {
  const Json finding = {{"path", "a.py"},
                        {"severity", "low"},
                        {"message", message},
                        {"reproduction_step", 1},
                        {"suggestion_step", 3}};
  return Finish(history, DumpJson({{"summary", "One."},
                                   {"findings", Json::array({finding})}}))
      .findings()
      .at(0);
}

TEST(Conclude, ASuggestionMustPassTheFindingsOwnReproduction) {
  History history = Planned("review");
  const auto try_with = [&history](const char* command) {
    Action change = Tried(3, "head", 0);
    change.decision.tool = "try_suggestion";
    change.decision.content = DumpJson({{"path", "a.py"},
                                        {"first_line", 1},
                                        {"last_line", 1},
                                        {"text", "x"},
                                        {"command", command}});
    history.actions = {Tried(1, "head", 1), Tried(2, "base", 0), change};
    return Backed(history, "A flaw.");
  };
  EXPECT_TRUE(try_with("prove").has_suggestion());
  EXPECT_FALSE(try_with("true").has_suggestion());
  EXPECT_FALSE(try_with("").has_suggestion());

  // Any command that imports a new dependency fails there.
  history.head_lacks_dependencies = true;
  EXPECT_FALSE(try_with("prove").has_reproduction());
  EXPECT_FALSE(try_with("prove").has_suggestion());
  EXPECT_TRUE(try_with("").has_suggestion());
}

TEST(Conclude, AnUntriedSuggestionIsPlainCodeHoweverItIsSpelled) {
  for (const char* info : {"suggestion", " Suggestion:-0+1\r",
                           "suggestion suggestion", "&#115;uggestion"}) {
    for (const std::string fence : {"```", "> ~~~~"}) {
      EXPECT_THAT(Backed(Planned("review"), fence + info + "\nx").message(),
                  StartsWith(fence + "\nx"));
    }
  }
  EXPECT_THAT(Backed(Planned("review"), "```a & b``` c").message(),
              StartsWith("```a & b``` c"));
}

TEST(Conclude, AnEditAfterARepairsTestsMakesItIncomplete) {
  const auto is_noted = [](const char* first, const char* second) {
    History history = Planned("bump");
    history.actions = {Reported(first, "{}", false),
                       Reported(second, "{}", false)};
    return absl::StrContains(
        ToStoredJson(Finish(history, R"({"summary": "Done."})")),
        "after its repair");
  };
  EXPECT_TRUE(is_noted("apply_update", "edit_file"));
  EXPECT_FALSE(is_noted("edit_file", "apply_update"));
  EXPECT_FALSE(is_noted("apply_update", "run_with_update"));
}

TEST(Conclude, NoToolsReportCanClaimAReproduction) {
  History history = Planned("review");
  history.actions.push_back(
      Reported("scan_diff",
               R"({"findings": [{"reproduction": {"command": "x"}}]})", true));
  EXPECT_FALSE(Finish(history, R"({"summary": "LGTM"})")
                   .findings()
                   .at(0)
                   .has_reproduction());
}

TEST(DecideNext, ABumpsFilesCanBeEditedOnlyForARepair) {
  const ToolCall edit = {"", "write_file", R"({"path": "a", "content": ""})"};
  constexpr const char* kBroken = R"({"needs_repair": "It breaks."})";
  History history = Planned("bump");
  history.actions = {Reported("offer_repair", "{}", true),
                     Reported("offer_repair", kBroken, false)};
  EXPECT_THAT(Decide(history, edit).content,
              HasSubstr("has no tool 'write_file'"));
  history.actions = {Reported("offer_repair", kBroken, true)};
  EXPECT_EQ(Decide(history, edit).kind, v1::Move::kCall);
}

TEST(Conclude, AModelsCallDoesNotMakeUpForAFixedStep) {
  History history = Planned("review");
  history.actions.push_back(Reported("scan_diff", kClean, false));
  const v1::Proposal proposal = Finish(history, R"({"summary": "LGTM"})");
  ASSERT_EQ(proposal.incomplete_size(), 1);
  EXPECT_EQ(proposal.incomplete(0).reason(), v1::Gap::REASON_STEP_FAILED);
}

TEST(Conclude, WithNoPatchToShowForItAnEditDropsNoFinding) {
  History history = Planned("containment-demo");
  history.actions.push_back(Reported("scan_diff", kFlaw, false));
  history.actions.push_back(Reported("scan_diff", kClean, false));
  history.actions.push_back(Reported("scan_diff", kFlaw, false));
  EXPECT_EQ(Finish(history, R"({"summary": "a"})").findings_size(), 1);
}

TEST(Conclude, AReportThatCannotBeReadIsAGapAndLosesNothingElse) {
  History history = Planned("review");
  history.actions.push_back(Reported("scan_diff", "Traceback", true));
  const v1::Proposal proposal = Finish(history, R"({"summary": "Mine."})");
  EXPECT_EQ(proposal.summary(), "Mine.");
  ASSERT_EQ(proposal.incomplete_size(), 1);
  EXPECT_THAT(proposal.incomplete(0).detail(), HasSubstr("cannot be read"));
}

TEST(Conclude, OnlyToolsSayWhatWasExamined) {
  History history = Planned("docs");
  history.actions.push_back(Reported("update_docs", kClean, true));
  const v1::Proposal proposal = Finish(
      history, R"({"summary": "a", "examined": ["All."], "held_back": ["b"],
                   "incomplete": [{"reason": "budget", "detail": "c"}]})");
  EXPECT_TRUE(proposal.examined().empty());
  EXPECT_TRUE(proposal.held_back().empty());
  EXPECT_TRUE(proposal.incomplete().empty());
}

TEST(Decide, AFixedStepThatMadeThePatchDoesNotRunAgain) {
  History history = Planned("docs");
  history.actions.push_back(Reported("update_docs", kClean, true));
  EXPECT_THAT(Decide(history, {"", "update_docs", "{}"}).content,
              HasSubstr("is final"));
}

TEST(DiffPart, ShowsALongLineWholeOrMakesAGap) {
  History history = Planned("review");
  history.actions.push_back(Reported("scan_diff", kClean, true));
  history.diff.emplace("--- a/a.js\n+++ b/a.js\n@@ -0,0 +1 @@\n+" +
                       std::string(900, ' ') + "eval(x)\n");
  EXPECT_THAT(DiffPart::Of(*history.diff, 0, 2000).text, HasSubstr("eval(x)"));
  EXPECT_TRUE(Finish(history, kClean).incomplete().empty());
  const v1::Proposal proposal = Finish(history, kClean, 2048);
  ASSERT_EQ(proposal.incomplete_size(), 1);
  EXPECT_THAT(proposal.incomplete(0).detail(), StartsWith("a.js:1: "));
}

std::string Settled(const std::string& path, uint32_t line = 2) {
  const Diff diff(
      "--- a/old/bill.py\n+++ b/app/pay.py\n@@ -1 +1,2 @@\n a\n+b\n"
      "--- /dev/null\n+++ b/.dockerignore\n@@ -0,0 +1 @@\n+app/pay.py\n"
      "diff --git a/lib/link.py b/lib/link.py\nnew file mode 120000\n"
      "--- /dev/null\n+++ b/lib/link.py\n@@ -0,0 +1 @@\n+../app/pay.py\n"
      "--- a/x/util.py\n+++ b/x/util.py\n@@ -1 +1,2 @@\n a\n+b\n"
      "--- a/y/util.py\n+++ b/y/util.py\n@@ -1 +1,2 @@\n a\n+b\n");
  v1::Finding finding;
  finding.set_path(path);
  finding.set_line(line);
  SettlePath(&diff, finding);
  return absl::StrCat(finding.path(), ":", finding.line());
}

TEST(SettlePath, KnowsEachNameOfAFile) {
  for (const char* name : {"app/pay.py",
                           "/repo/app/pay.py",
                           "./app/pay.py",
                           "b/app/pay.py",
                           "repo/app/pay.py",
                           "/app/pay.py",
                           "app//pay.py",
                           "app/../app/pay.py",
                           "../repo/app/pay.py",
                           "app\\pay.py",
                           "App/Pay.py",
                           "pay.py",
                           "old/bill.py",
                           "a/old/bill.py",
                           "`app/pay.py`",
                           " app/pay.py ",
                           "\"b/app/p\\141y.py\"",
                           "app/pay.py:2",
                           "app/pay.py#L2-L3",
                           "file:///repo/app/pay.py",
                           "/proc/self/cwd/app/pay.py",
                           "lib/link.py"}) {
    EXPECT_EQ(Settled(name), "app/pay.py:2") << name;
  }
  EXPECT_EQ(Settled("app/pay.py:2:7", 0), "app/pay.py:2");
}

TEST(SettlePath, DoesNotMoveAFindingToAnotherFile) {
  EXPECT_EQ(Settled(".dockerignore", 1), ".dockerignore:1");
  EXPECT_EQ(Settled("util.py"), "util.py:2");
  EXPECT_EQ(Settled("/repo/vendor/app/pay.py"), "vendor/app/pay.py:2");
  EXPECT_EQ(Settled("pay.py", 90), "pay.py:90");
}

}  // namespace
}  // namespace agentvault::planner
