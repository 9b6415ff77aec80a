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
  constexpr std::array kNames = {"rest",
                                 "claim",
                                 "intend command",
                                 "intend step",
                                 "run step",
                                 "interrupt",
                                 "restart",
                                 "ask planner",
                                 "audit",
                                 "propose",
                                 "intend publication",
                                 "publish",
                                 "fail",
                                 "seal"};
  static_assert(kNames.size() == std::variant_size_v<Action>);
  std::string more;
  if (const auto* a = std::get_if<action::Fail>(&next)) more = a->message;
  if (const auto* a = std::get_if<action::InterruptStep>(&next))
    more = a->reason;
  if (const auto* a = std::get_if<action::Seal>(&next)) more = NameOf(a->state);
  if (const auto* a = std::get_if<action::AskPlanner>(&next); a && a->outage)
    more = a->outage->message;
  if (const auto* a = std::get_if<action::Audit>(&next); a && a->outage)
    more = a->outage->message;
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
      {worked + " finish intent start exit_1",
       "fail: the patch could not be made (exited): "},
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

TEST(NextAction, RetriesThreeTimes) {
  const std::string red = "call intent start exit_1";
  const std::string patch = "submit claim call intent start result finish";
  const RunState lost = {.claimed = true, .files_lost = true};
  Check({
      {"submit claim" + Times(3, red) + " call", "intend step"},
      {"submit claim" + Times(4, red) + " call",
       "fail: a step still failed after 3 retries"},
      {"submit claim" + Times(3, red) + " call intent start result " + red +
           " call",
       "intend step"},
      {"submit claim" + Times(4, red) + " restart call", "intend step"},
      {"submit claim" + Times(9, "call intent interrupt") + " call",
       "intend step"},
      {"submit claim" + Times(3, "unusable"), "ask planner"},
      {"submit claim" + Times(4, "unusable"),
       "fail: the model gave no usable reply in 3 retries: "},
      {"submit claim" + Times(2, red) + Times(2, "unusable"),
       "fail: the model gave no usable reply in 3 retries: "},
      {"submit claim" + Times(2, "restart"), "restart", lost},
      {"submit claim" + Times(3, "restart"),
       "fail: the task kept losing its executor", lost},
      {patch + Times(3, "intent start lost"), "intend step"},
      {patch + Times(4, "intent interrupt"),
       "fail: the step that makes the patch kept being interrupted"},
  });
}

TEST(NextAction, EndsATaskWhoseStepsAreInterruptedForEver) {
  const RunState claimed = {.claimed = true};
  const std::string step = "call intent interrupt";
  Check({
      {"submit claim" + Times(34, step) + " call", "intend step", claimed,
       "docs"},
      {"submit claim" + Times(35, step) + " call",
       "fail: the task ran past the chore's 15 steps", claimed, "docs"},
  });
}

TEST(NextAction, KeepsWhatNeedsNoModelAfterAnOutage) {
  const RunState down = {.claimed = true,
                         .model_outage = Stop{StopCause::kOutage, "down"}};
  Check({
      {"submit claim", "fail: down", down},
      {"submit claim", "ask planner: down", down, "review"},
      {"submit claim finish", "audit: down", down},
      // The move arrived after all.
      {"submit claim call", "intend step", down},
  });
}

}  // namespace
}  // namespace agentvault::gateway
