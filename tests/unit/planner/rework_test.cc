// What the model is told of the checks, before its work and after a `finish`.

#include <string>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "re2/re2.h"
#include "tests/support/matchers.h"
#include "tests/support/must.h"
#include "tests/support/vault/test_vault.h"

namespace agentvault::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class Rework : public ::testing::Test {
 protected:
  Rework() {
    vault.Write("gateway.toml", "[defaults]\ntest = 'pytest'");
    vault.jobs.base = {Passes({"a", "b"})};
    broken.output = "E  assert 1 == 2";
    vault.jobs.patched = {broken};
    // Each request for a turn makes the patch another.
    vault.before_step = [this] {
      vault.patch =
          NewFile("b", absl::StrCat(changes ? requests.size() : size_t{0}));
      return absl::OkStatus();
    };
  }

  v1::Task Fix(std::deque<HttpResponse> script) {
    vault.model.script = std::move(script);
    requests.clear();
    v1::Task task = vault.Run(vault.SubmitInRepo(
        {{"task", absl::StrCat("mend ", ++tasks_)}, {"chore", "fix"}}));
    EXPECT_EQ(Outcome(vault.gateway().Verify(task.task_id())), "ok");
    return task;
  }

  int Reworks(const v1::Task& view) const {
    const TaskReader task = Must(vault.gateway().Read(view.task_id()));
    return static_cast<int>(
        std::ranges::count_if(task.trail().records(), [](const Record& record) {
          return record.commit.move().has_rework();
        }));
  }

  TestVault vault;
  std::vector<Json>& requests = vault.model.requests;
  CheckRun broken = Fails({"b"}, {"a"});
  bool changes = true;

 private:
  int tasks_ = 0;
};

TEST_F(Rework, AFailedCheckIsTheResultOfFinish) {
  vault.jobs.patched = {broken, broken, Passes({"a", "b"})};
  const v1::Task task =
      Fix({Shell("edit"), Finish("First."), Shell("mend"), Finish("Second.")});
  ASSERT_EQ(requests.size(), 4);
  const Json& before = requests[1]["messages"];
  const Json& after = requests[2]["messages"];
  EXPECT_TRUE(std::equal(before.begin(), before.end(), after.begin()));
  EXPECT_EQ(after.back()["role"], "tool");
  EXPECT_THAT(vault.model.Told(2),
              AllOf(HasSubstr("Newly failing: b"), HasSubstr(broken.output),
                    HasSubstr("/input/step-7.stderr"), HasSubstr("<data-")));
  EXPECT_EQ(task.proposal().summary(), "Second.");
  EXPECT_EQ(Concerns(task), "");
  EXPECT_TRUE(task.proof().proved());
  ASSERT_EQ(vault.model.audits.size(), 1);
  EXPECT_THAT(vault.model.audits[0], HasSubstr("passed with the patch"));
}

TEST_F(Rework, AFailureInTheMiddleOfLongOutputIsShown) {
  std::string filler;
  for (int i = 0; i < 2000; ++i) absl::StrAppend(&filler, "ok ", i, "\n");
  vault.jobs.patched = {Fails({"pkg::TestSum"}, {"a", "b"})};
  vault.jobs.patched[0].output = filler + "RUN TestSum\ngot 1\n" + filler;
  Fix({Shell("edit"), Finish()});
  EXPECT_THAT(vault.model.Told(2), HasSubstr("got 1"));
}

TEST_F(Rework, ThePromptIsTheSameIfThePlannerRestarts) {
  const auto later_messages = [this] {
    Fix({Shell("edit"), Finish()});
    Json messages = requests.back()["messages"];
    const std::string opening = TextOf(messages[1], "content");
    messages[1] = opening.substr(opening.find("\n\n"));
    return messages;
  };
  const Json undisturbed = later_messages();
  vault.before_move = [this] {
    vault.RestartPlanner();
    return absl::OkStatus();
  };
  const std::string ids = R"("(tool_call_)?id":"[^"]*")";
  std::string expected = DumpJson(undisturbed);
  std::string restarted = DumpJson(later_messages());
  RE2::GlobalReplace(&expected, ids, "");
  RE2::GlobalReplace(&restarted, ids, "");
  EXPECT_EQ(restarted, expected);
}

TEST_F(Rework, APatchGoesBackOnlyOnceAndATaskThreeTimes) {
  EXPECT_EQ(Reworks(Fix({Shell("edit"), Finish()})), 3);
  changes = false;
  const v1::Task task = Fix({Shell("edit"), Finish()});
  EXPECT_EQ(Reworks(task), 1);
  EXPECT_EQ(Concerns(task), "hold/checks");
  EXPECT_EQ(Concerns(Fix({Shell("edit"), Finish("The test b now fails.")})),
            "warn/checks");
}

TEST_F(Rework, AFailureOfTheBaseGoesBackOnlyIfNothingIsGained) {
  changes = false;
  vault.jobs.base = {broken};
  EXPECT_EQ(Reworks(Fix({Shell("edit"), Finish()})), 1);
  vault.jobs.patched = {Fails({"b"}, {"a", "new"})};
  EXPECT_EQ(Reworks(Fix({Shell("edit"), Finish()})), 1);
  vault.jobs.base = {Fails({"a", "b"})};
  EXPECT_EQ(Reworks(Fix({Shell("edit"), Finish()})), 0);
}

TEST_F(Rework, NeedsAStepToSpare) {
  vault.Write("gateway.toml", "budget.task.steps = 1\n[defaults]\ntest = 'x'");
  EXPECT_EQ(Reworks(Fix({Shell("edit"), Finish()})), 0);
}

TEST_F(Rework, AStopAfterItKeepsTheModelsAccount) {
  const v1::Task task = Fix(
      {Shell("edit"),
       Call("finish", {{"title", "Mend b"}, {"summary", "The cause is x."}}),
       HttpError(401, "No.")});
  EXPECT_EQ(task.proposal().title(), "Mend b");
  EXPECT_THAT(task.proposal().summary(),
              AllOf(HasSubstr("Stopped early"), HasSubstr("The cause is x.")));
  EXPECT_EQ(Reworks(task), 1);
  EXPECT_EQ(task.checks(0).patched(), v1::CHECK_STATUS_FAILED);
}

TEST_F(Rework, OutlastsASummary) {
  vault.jobs.patched = {broken, broken, Passes({"a", "b"})};
  std::deque<HttpResponse> script = {Shell("edit"), Finish()};
  for (int i = 0; i < 20; ++i)
    script.push_back(Shell(absl::StrCat("echo ", i, std::string(1500, 'x'))));
  script.push_back(Finish());
  Fix(script);
  ASSERT_FALSE(vault.model.summaries.empty());
  EXPECT_THAT(TextOf(requests.back()["messages"][1], "content"),
              HasSubstr("/input/step-7.stderr"));
}

TEST_F(Rework, TheOpeningHasTheChecksOnTheBaseAsData) {
  vault.jobs.base = {Fails({"test_bug"}, {"a"})};
  Fix({Finish()});
  EXPECT_THAT(vault.model.Told(0),
              ::testing::ContainsRegex(
                  "<data-.*test: pytest.*it failed.*/input/step-3.stderr.*"
                  "Failing: test_bug.*</data-.*clean copy"));
}

TEST_F(Rework, TheOpeningHasTheCauseOfAFailedSetUp) {
  vault.jobs.failures[v1::Job::KIND_PLAN] = "pyproject.toml is broken.";
  Fix({Finish()});
  EXPECT_THAT(vault.model.Told(0), AllOf(HasSubstr("pyproject.toml is broken."),
                                         Not(HasSubstr("are installed"))));
}

}  // namespace
}  // namespace agentvault::testing
