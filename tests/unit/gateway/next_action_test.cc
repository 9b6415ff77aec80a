#include "services/gateway/tasks/next_action.h"

#include <array>
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "lib/base/proto_json.h"
#include "lib/catalog/catalog.h"
#include "tests/support/must.h"
#include "tests/unit/trail_script.h"

namespace agentvault::gateway {
namespace {

using testing::Must;

std::string Describe(const Action& next) {
  constexpr std::array kNames = {
      "rest",        "claim",    "intend command", "intend step",
      "intend job",  "run step", "interrupt",      "restart",
      "ask planner", "audit",    "propose",        "intend publication",
      "publish",     "halt",     "fail",           "seal"};
  static_assert(kNames.size() == std::variant_size_v<Action>);
  std::string more;
  if (const auto* a = std::get_if<action::Fail>(&next)) more = a->message;
  if (const auto* a = std::get_if<action::InterruptStep>(&next))
    more = a->reason;
  if (const auto* a = std::get_if<action::Seal>(&next)) more = NameOf(a->state);
  if (const auto* a = std::get_if<action::AskPlanner>(&next); a && a->stop)
    more = a->stop->message;
  if (const auto* a = std::get_if<action::Audit>(&next); a && a->stop)
    more = a->stop->message;
  if (const auto* a = std::get_if<action::Halt>(&next)) more = a->stop.message;
  return absl::StrCat(kNames[next.index()], more.empty() ? "" : ": ", more);
}

std::string Times(int count, const std::string& words) {
  return count == 0 ? "" : " " + words + Times(count - 1, words);
}

struct Case {
  std::string trail;
  std::string expected;
  RunState state = {.claimed = true};
  std::string chore = "general";
};

void Check(const std::vector<Case>& cases) {
  for (const Case& row : cases) {
    const v1::Chore chore = Must(ChooseChore(ShippedCatalog(), row.chore, ""));
    EXPECT_EQ(Describe(NextAction(Must(testing::RunScript(row.trail)), chore,
                                  row.state)),
              row.expected)
        << row.trail;
  }
}

TEST(NextAction, RunsACommandOnce) {
  Check({
      {"exec", "claim", {}},
      {"exec claim", "intend command"},
      {"exec claim exec_intent", "run step"},
      {"exec claim exec_intent start exit_1", "seal: done"},
      {"exec claim exec_intent start lost", "fail"},
      {"exec claim exec_intent",
       "interrupt: its gateway stopped before it ended",
       {}},
      {"exec claim exec_intent interrupt",
       "fail: the step was interrupted, and a command is never run twice"},
  });
}

TEST(NextAction, TakesAnAgentFromItsPlanToItsProposal) {
  const std::string worked = "submit claim plan call intent start result";
  Check({
      {"submit claim", "claim", {}},
      {"submit claim", "ask planner"},
      {"submit claim plan", "ask planner"},
      {"submit claim plan call", "intend step"},
      {worked, "ask planner"},
      {worked + " give_up", "fail"},
      {worked + " finish", "intend step"},
      {worked + " finish intent start result", "audit"},
      {worked + " finish intent start result audit", "propose"},
      {worked + " finish intent start exit_1", "audit"},
      {worked + " finish intent interrupt audit", "propose"},
      // Nothing can have changed, or the chore makes no patch.
      {"submit claim plan finish", "audit"},
      {worked + " restart plan finish", "audit"},
      {worked + " finish", "audit", {.claimed = true}, "review"},
  });
}

TEST(NextAction, PublishesOnlyWhatIsApproved) {
  const std::string proposed = "submit claim finish audit propose";
  const std::string sent = proposed + " approve publish";
  Check({
      {"submit claim finish audit propose_text", "seal: done"},
      {proposed, "rest"},
      {proposed + " reject", "seal: rejected", {}},
      {proposed + " cancel", "seal: cancelled", {}},
      {proposed + " approve", "intend publication", {}},
      {sent, "publish", {}},
      {sent + " published", "seal: done"},
      {sent + " duplicate", "seal: done"},
      {sent + " stale", "fail"},
      {sent + " push_failed", "rest"},
      {sent + " push_failed publish", "publish"},
      {sent + " published done", "rest"},
  });
}

TEST(NextAction, ClosesAnOpenStepBeforeItSeals) {
  const RunState failed = {.claimed = true, .failure = "no disk"};
  Check({
      {"submit cancel", "seal: cancelled", {}},
      {"submit claim call intent cancel", "interrupt: the task was cancelled"},
      {"submit claim call intent cancel interrupt", "seal: cancelled"},
      {"submit claim call intent", "interrupt: no disk", failed},
      {"submit claim call intent interrupt", "seal: failed", failed},
      {"submit claim cancel", "seal: cancelled", failed},
  });
}

TEST(NextAction, LeavesFailedStepsAndRepliesToThePlanner) {
  Check({
      {"submit claim" + Times(9, "call intent start exit_1") + " call",
       "intend step"},
      {"submit claim" + Times(9, "unusable"), "ask planner"},
  });
}

TEST(NextAction, RetriesThreeTimesWhatTheExecutorLoses) {
  const std::string patch = "submit claim call intent start result finish";
  Check({
      {"submit claim", "restart", {.claimed = true, .files_lost = true}},
      {"submit claim" + Times(3, "restart"), "ask planner"},
      {"submit claim" + Times(4, "restart") + " plan",
       "ask planner: the task kept losing its executor, and its files with it"},
      {patch + Times(3, "intent start lost"), "intend step"},
      {patch + Times(4, "intent interrupt"), "audit"},
  });
}

TEST(NextAction, StopsATaskWhoseStepsAreInterruptedForEver) {
  v1::Chore chore;
  chore.set_max_steps(15);
  const auto after = [&](int steps) {
    return Describe(NextAction(
        Must(testing::RunScript(
            "submit claim" + Times(steps, "call intent interrupt") + " call")),
        chore, {.claimed = true}));
  };
  EXPECT_EQ(after(34), "intend step");
  EXPECT_EQ(after(35), "halt: the task ran past the chore's 15 steps");
}

TEST(NextAction, AfterAStopRunsOnlyTheStepThatMakesThePatch) {
  const RunState down = {.claimed = true,
                         .stop = Stop{v1::Gap::REASON_MODEL_FAILED, "down"}};
  const RunState broken = {.claimed = true,
                           .stop = Stop{v1::Gap::REASON_STOPPED, "broken"},
                           .patch_error = "no Docker"};
  const std::string worked = "submit claim call intent start result";
  Check({
      {worked, "ask planner: down", down},
      {worked + " call", "intend step", down},
      {worked + " call intent", "interrupt: down", down},
      {worked + " finish", "intend step", down},
      {worked + " finish intent", "run step", down},
      {worked + " finish intent start result", "audit: down", down},
      {worked + " finish intent", "interrupt: no Docker", broken},
      {worked + " finish intent interrupt", "audit", broken},
  });
}

}  // namespace
}  // namespace agentvault::gateway
