#include "services/gateway/tasks/next_action.h"

#include <array>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_split.h"
#include "gtest/gtest.h"
#include "lib/base/proto_json.h"
#include "lib/catalog/catalog.h"
#include "tests/support/must.h"

namespace agentvault::gateway {
namespace {

using testing::Must;

// Grows an unsigned trail from words. Trail::Add checks each commit.
class TrailScript {
 public:
  explicit TrailScript(const std::string& words) {
    for (const auto word : absl::StrSplit(words, ' ')) Add(std::string(word));
  }
  const Trail& trail() const { return trail_; }

 private:
  void Commit(const std::string& body,
              const std::vector<const Record*>& parents) {
    Record record{absl::StrCat("id", trail_.records().size()),
                  trail_.records().size(),
                  Must(ParseJsonAs<v1::Commit>("{" + body + "}"))};
    for (const Record* parent : parents) record.commit.add_parents(parent->id);
    Must(trail_.Add(std::move(record)));
  }

  void Add(const std::string& word) {
    if (word == "task" || word == "exec") {
      return Commit(word == "exec"
                        ? R"("submission": {"command": {}})"
                        : R"("submission": {"chore": {}, "source": {}})",
                    {});
    }
    const Record* head = &trail_.head();
    const Record* cause = &trail_.cause();
    const Record* intent =
        trail_.steps().empty() ? nullptr : trail_.steps().back().intent;
    const Record* move =
        trail_.is_exec() ? &trail_.first() : trail_.pending_move();
    const std::string body = absl::StrCat("\"", word, "\": {}");
    if (word == "claim" || word == "restart") return Commit(body, {head});
    if (word == "cancellation") return Commit(body, {&trail_.first()});
    if (word == "interruption") return Commit(body, {head, intent});
    if (word == "audit")
      return Commit(R"("audit": {"verdict": "no_concerns"})", {cause});
    if (word == "intent") {
      return Commit(absl::StrCat(R"("step_intent": {"number": )",
                                 trail_.steps().size() + 1, "}"),
                    {head, move});
    }
    if (word == "ok" || word == "red" || word == "lost") {
      Commit(R"("step_start": {})", {intent});
      return Commit(
          absl::StrCat(R"("step_result": {"outcome": ")",
                       word == "lost" ? "sandbox_lost" : "exited",
                       R"(", "exit_code": )", word == "ok" ? 0 : 1, "}"),
          {intent});
    }
    Commit(R"("move": {"mode": "mock", )" + body + "}", {cause});
  }

  Trail trail_;
};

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
    EXPECT_EQ(
        Describe(NextAction(TrailScript(row.trail).trail(), chore, row.state)),
        row.expected)
        << row.trail;
  }
}

TEST(NextAction, RunsACommandOnce) {
  Check({
      {"exec", "claim", {}},
      {"exec claim", "intend command"},
      {"exec claim intent", "run step"},
      {"exec claim intent red", "seal: done"},
      {"exec claim intent lost", "fail"},
      {"exec claim intent",
       "interrupt: its gateway stopped before it ended",
       {}},
      {"exec claim intent interruption",
       "fail: the step was interrupted, and a command is never run twice"},
  });
}

TEST(NextAction, TakesAnAgentFromItsPlanToItsProposal) {
  const std::string worked = "task claim plan call intent ok";
  Check({
      {"task claim", "claim", {}},
      {"task claim", "ask planner"},
      {"task claim plan", "ask planner"},
      {"task claim plan call", "intend step"},
      {worked, "ask planner"},
      {worked + " give_up", "fail"},
      {worked + " finish", "intend step"},
      {worked + " finish intent ok", "audit"},
      {worked + " finish intent ok audit", "propose"},
      {worked + " finish intent red",
       "fail: the patch could not be made (exited): "},
      // Nothing can have changed, or the chore makes no patch.
      {"task claim plan finish", "audit"},
      {worked + " restart plan finish", "audit"},
      {worked + " finish", "audit", {.claimed = true}, "review"},
  });
}

TEST(NextAction, ClosesAnOpenStepBeforeItSeals) {
  const RunState failed = {.claimed = true, .failure = "no disk"};
  Check({
      {"task cancellation", "seal: cancelled", {}},
      {"task claim call intent cancellation",
       "interrupt: the task was cancelled"},
      {"task claim call intent cancellation interruption", "seal: cancelled"},
      {"task claim call intent", "interrupt: no disk", failed},
      {"task claim call intent interruption", "seal: failed", failed},
      {"task claim cancellation", "seal: cancelled", failed},
  });
}

TEST(NextAction, RetriesThreeTimes) {
  const std::string red = "call intent red";
  const std::string patch = "task claim call intent ok finish";
  const RunState lost = {.claimed = true, .files_lost = true};
  Check({
      {"task claim" + Times(3, red) + " call", "intend step"},
      {"task claim" + Times(4, red) + " call",
       "fail: a step still failed after 3 retries"},
      {"task claim" + Times(3, red) + " call intent ok " + red + " call",
       "intend step"},
      {"task claim" + Times(4, red) + " restart call", "intend step"},
      {"task claim" + Times(9, "call intent interruption") + " call",
       "intend step"},
      {"task claim" + Times(3, "unusable"), "ask planner"},
      {"task claim" + Times(4, "unusable"),
       "fail: the model gave no usable reply in 3 retries: "},
      {"task claim" + Times(2, red) + Times(2, "unusable"),
       "fail: the model gave no usable reply in 3 retries: "},
      {"task claim" + Times(2, "restart"), "restart", lost},
      {"task claim" + Times(3, "restart"),
       "fail: the task kept losing its executor", lost},
      {patch + Times(3, "intent lost"), "intend step"},
      {patch + Times(4, "intent interruption"),
       "fail: the step that makes the patch kept being interrupted"},
  });
}

TEST(NextAction, EndsATaskWhoseStepsAreInterruptedForEver) {
  const RunState claimed = {.claimed = true};
  const std::string step = "call intent interruption";
  Check({
      {"task claim" + Times(34, step) + " call", "intend step", claimed,
       "docs"},
      {"task claim" + Times(35, step) + " call",
       "fail: the task ran past the chore's 15 steps", claimed, "docs"},
  });
}

TEST(NextAction, KeepsWhatNeedsNoModelAfterAnOutage) {
  const RunState down = {.claimed = true,
                         .model_outage = Stop{StopCause::kOutage, "down"}};
  Check({
      {"task claim", "fail: down", down},
      {"task claim", "ask planner: down", down, "review"},
      {"task claim finish", "audit: down", down},
      // The move arrived after all.
      {"task claim call", "intend step", down},
  });
}

}  // namespace
}  // namespace agentvault::gateway
