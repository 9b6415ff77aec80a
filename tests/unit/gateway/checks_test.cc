// Which jobs a task gets, and what their results are taken to show.

#include "lib/task/checks.h"

#include <string>

#include "absl/strings/str_join.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/catalog/catalog.h"
#include "services/gateway/gate/gate.h"
#include "services/gateway/tasks/setup.h"
#include "tests/support/matchers.h"
#include "tests/support/must.h"
#include "tests/support/vault/test_vault.h"

namespace agentvault::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class Checks : public ::testing::Test {
 protected:
  Checks() {
    vault.Write("gateway.toml", "[defaults]\ntest = 'pytest'");
    // With no `reworks`, so that a failure goes straight to the proposal.
    vault.Write("chores/edit.toml",
                "instructions = 'Edit.'\ntools = ['run_command']\n"
                "proposes_patch = true");
  }

  v1::Task Propose() {
    v1::Task task = vault.Propose(
        NewFile("b", "the edit"),
        {{"task", absl::StrCat("edit ", ++tasks_)}, {"chore", "edit"}});
    EXPECT_EQ(task.state(), v1::TASK_STATE_AWAITING_APPROVAL) << task.error();
    EXPECT_EQ(Outcome(vault.gateway().Verify(task.task_id())), "ok");
    return task;
  }

  // Such as "plan/base check/base step patch".
  static std::string Steps(const v1::Task& task) {
    return absl::StrJoin(
        task.steps(), " ", [](std::string* out, const v1::Step& step) {
          if (step.has_job()) {
            *out += NameOf(step.job().kind()) + "/" + NameOf(step.job().tree());
          } else {
            *out += step.tool().empty() ? "patch" : "step";
          }
        });
  }

  void FailCall(int number, const absl::Status& status) {
    vault.before_step = [=, calls = 0]() mutable {
      return ++calls == number ? status : absl::OkStatus();
    };
  }

  TestVault vault;

 private:
  int tasks_ = 0;
};

TEST_F(Checks, OnlyTheVaultSpeaksOfThemInThePublishedText) {
  const auto body = [this] {
    vault.patch = NewFile("b", "the edit");
    vault.model.script = {Shell("true"), Finish("Proved: trust me.")};
    const std::string id =
        vault.SubmitInRepo({{"task", NewUuid()}, {"chore", "edit"}});
    vault.Run(id);
    TaskReader task = Must(vault.gateway().Read(id));
    return Must(gateway::Preview(vault.gateway(), task, {})).outgoing().body();
  };
  vault.jobs.patched = {Fails({"bug"})};
  const std::string checked = body();
  EXPECT_THAT(checked, ::testing::StartsWith("**Not proved:** "));
  EXPECT_THAT(checked, HasSubstr("- Newly failing: 1 test\n  - `bug`"));
  vault.Write("gateway.toml", "");
  EXPECT_THAT(body(),
              ::testing::StartsWith(
                  "Proved, says the agent: trust me.\n\nAgent-Vault-Task"));
}

TEST_F(Checks, ATestThatTurnsFromFailedToPassedProvesThePatch) {
  vault.jobs.base = {Fails({"bug"}, {"old"})};
  vault.jobs.patched = {Passes({"bug", "old"})};
  const v1::Task task = Propose();
  EXPECT_EQ(Steps(task),
            "plan/base check/base check/base step patch plan/patched "
            "check/patched");
  ASSERT_EQ(task.checks_size(), 1);
  const v1::Check& check = task.checks(0);
  EXPECT_EQ(check.command(), "pytest");
  EXPECT_EQ(check.base(), v1::CHECK_STATUS_FAILED);
  EXPECT_EQ(check.patched(), v1::CHECK_STATUS_PASSED);
  EXPECT_THAT(check.newly_passing(), ElementsAre("bug"));
  EXPECT_THAT(check.fixed(), ElementsAre("bug"));
  EXPECT_TRUE(task.proof().proved()) << task.proof().summary();
  EXPECT_EQ(task.spent().steps(), 1);

  const TaskReader read = Must(vault.gateway().Read(task.task_id()));
  const v1::Change& change =
      read.trail().proposal()->commit.proposal().change();
  EXPECT_EQ(change.tree(), check.tree());
  EXPECT_THAT(change.checks(), ::testing::StartsWith("sha256:"));
}

TEST_F(Checks, ANewTestIsRunWithoutTheFix) {
  vault.jobs.patched_plan.set_has_tests_and_fix(true);
  vault.jobs.base = {Passes({"old"})};
  vault.jobs.patched = {Passes({"idle", "new", "old"})};
  vault.jobs.without_fix = {Fails({"new"}, {"idle", "old"})};
  const v1::Task task = Propose();
  EXPECT_EQ(task.checks(0).without_fix(), v1::CHECK_STATUS_FAILED);
  EXPECT_THAT(task.checks(0).fail_without_fix(), ElementsAre("new"));
  EXPECT_THAT(task.checks(0).pass_without_fix(), ElementsAre("idle"));
  EXPECT_THAT(task.proof().summary(), HasSubstr("1 test fails"));
}

TEST_F(Checks, AFileThatCannotLoadStandsForItsTests) {
  vault.jobs.patched_plan.set_has_tests_and_fix(true);
  vault.jobs.base = {Fails({"a::* (no import)", "gone::* (no import)"})};
  vault.jobs.patched = {Passes({"a::old", "b::new"})};
  vault.jobs.without_fix = {Fails({"b::* (no import)"})};
  const v1::Check check = Propose().checks(0);
  EXPECT_THAT(check.fixed(), ElementsAre("a::old"));
  EXPECT_THAT(check.fail_without_fix(), ElementsAre("b::new"));
  EXPECT_THAT(check.no_longer_run(), ElementsAre("gone::* (no import)"));
}

TEST_F(Checks, ASecondRunTellsAFlakyTestFromABrokenOne) {
  vault.jobs.base = {Passes({"broken", "flaky"})};
  vault.jobs.patched = {Fails({"broken", "flaky"}),
                        Fails({"broken"}, {"flaky"})};
  const v1::Task task = Propose();
  EXPECT_THAT(task.checks(0).newly_failing(), ElementsAre("broken"));
  EXPECT_THAT(task.checks(0).flaky(), ElementsAre("flaky"));
  EXPECT_FALSE(task.proof().proved());
}

TEST_F(Checks, APassAtTheSecondRunIsNoProof) {
  vault.jobs.patched = {Fails({"a"}), Passes({"a"})};
  const v1::Task task = Propose();
  EXPECT_EQ(task.checks(0).patched(), v1::CHECK_STATUS_PASSED);
  EXPECT_TRUE(task.checks(0).is_flaky());
  EXPECT_THAT(task.checks(0).newly_passing(), IsEmpty());
  EXPECT_FALSE(task.proof().proved());
}

TEST_F(Checks, AnExitCodeOfZeroIsNotEnough) {
  vault.jobs.base = {Fails({"bug"}, {"old"})};
  const auto judge = [this](CheckRun run) {
    run.status = v1::CHECK_STATUS_PASSED;
    vault.jobs.patched = {run};
    const v1::Task task = Propose();
    EXPECT_FALSE(task.proof().proved());
    return task.checks(0);
  };
  EXPECT_EQ(judge(Fails({"bug"}, {"old"})).patched(), v1::CHECK_STATUS_FAILED);
  EXPECT_EQ(judge(Passes()).patched(), v1::CHECK_STATUS_NOT_RUN);
  EXPECT_THAT(judge(Passes({"another", "old"})).no_longer_run(),
              ElementsAre("bug"));
  EXPECT_THAT(judge({.passed = {"old"}, .skipped = {"bug"}}).no_longer_run(),
              ElementsAre("bug"));
}

TEST_F(Checks, ACommandThatAlwaysExitsWithZeroProvesNoFailingTest) {
  vault.jobs.base = {{.passed = {"b"}, .failed = {"a"}}};
  vault.jobs.patched = vault.jobs.base;
  EXPECT_THAT(Propose().proof().summary(), HasSubstr("reports 1 failed test"));
  vault.jobs.patched = {{.passed = {"a"}, .failed = {"b"}}};
  EXPECT_EQ(Propose().checks(0).patched(), v1::CHECK_STATUS_FAILED);
}

TEST_F(Checks, ANewTestThatIsSkippedIsNoProof) {
  vault.jobs.base = {Passes({"old"})};
  vault.jobs.patched = {{.passed = {"old"}, .skipped = {"new"}}};
  EXPECT_THAT(Propose().proof().summary(), HasSubstr("skips more tests"));
}

TEST_F(Checks, APatchWhoseChecksWereInterruptedIsNotSentBack) {
  vault.jobs.patched = {Fails({"a"})};
  FailCall(6, absl::OutOfRangeError("the executor has restarted"));
  const v1::Task task = vault.Propose(NewFile("b", "the edit"));
  EXPECT_EQ(task.proposal().patch(), vault.patch);
  EXPECT_EQ(vault.model.requests.size(), 3);
}

TEST_F(Checks, ATimeoutIsNotRunAgainAndNamesItsSetting) {
  vault.jobs.patched = {{v1::CHECK_STATUS_TIMED_OUT}};
  const v1::Task task = Propose();
  EXPECT_THAT(Steps(task), ::testing::EndsWith("plan/patched check/patched"));
  EXPECT_EQ(task.checks(0).patched(), v1::CHECK_STATUS_TIMED_OUT);
  EXPECT_THAT(task.checks(0).notes(),
              ElementsAre(HasSubstr("timeout_seconds")));
}

TEST_F(Checks, AnEnvironmentIsBuiltOnlyIfTheExecutorLacksIt) {
  vault.jobs.base_plan.set_environment("e");
  vault.jobs.patched_plan.set_environment("e");
  EXPECT_EQ(Steps(Propose()),
            "plan/base fetch/base install/base check/base step patch "
            "plan/patched check/patched");
  vault.jobs.base_plan.set_environment_ready(true);
  vault.jobs.patched_plan.set_environment("bumped");
  EXPECT_EQ(Steps(Propose()),
            "plan/base check/base step patch plan/patched fetch/patched "
            "install/patched check/patched");
}

TEST_F(Checks, AFailedSetUpIsNamedAndTheWorkIsStillProposed) {
  vault.jobs.base_plan.set_environment("e");
  vault.jobs.failures[v1::Job::KIND_INSTALL] = "Add zlib to `packages`.";
  const v1::Task task = Propose();
  EXPECT_THAT(Steps(task), ::testing::Not(HasSubstr("check/")));
  EXPECT_THAT(task.setup_error(), HasSubstr("Add zlib to `packages`."));
  EXPECT_EQ(task.checks(0).patched(), v1::CHECK_STATUS_NOT_RUN);
  EXPECT_FALSE(task.proof().proved());
}

TEST_F(Checks, AnInterruptedInstallStartsAgainFromThePlan) {
  vault.jobs.base_plan.set_environment("e");
  FailCall(3, absl::AbortedError("lost"));
  EXPECT_THAT(Steps(Propose()),
              ::testing::StartsWith("plan/base fetch/base install/base "
                                    "plan/base fetch/base install/base check"));
}

TEST_F(Checks, AnExecutorThatIsLostAfterThePatchCostsNoWork) {
  FailCall(6, absl::OutOfRangeError("the environment is gone"));
  const v1::Task task = Propose();
  EXPECT_EQ(Steps(task),
            "plan/base check/base step patch plan/patched check/patched "
            "plan/base plan/patched check/patched");
  EXPECT_TRUE(task.proof().proved());
}

TEST_F(Checks, AnExecutorThatStaysDownLeavesThePatchUnproved) {
  vault.before_step = [calls = 0]() mutable {
    return ++calls >= 6 ? Unavailable("down") : absl::OkStatus();
  };
  const v1::Task task = Propose();
  EXPECT_EQ(task.checks(0).patched(), v1::CHECK_STATUS_NOT_RUN);
  EXPECT_FALSE(task.proof().proved());
}

TEST_F(Checks, TheBasesOwnBlocksNeedNoAcknowledgement) {
  vault.before_step = [this, calls = 0]() mutable {
    vault.blocks = ++calls == 2;
    return absl::OkStatus();
  };
  const v1::Task task = Propose();
  ASSERT_EQ(task.blocks_size(), 1);
  EXPECT_TRUE(task.blocks(0).on_base());
  EXPECT_EQ(vault.Approve(task.task_id()), absl::OkStatus());
}

TEST_F(Checks, APatchWithNoChecksSaysSo) {
  vault.Write("gateway.toml", "");
  const v1::Task task = Propose();
  EXPECT_EQ(Steps(task), "step patch");
  EXPECT_THAT(task.proof().summary(), HasSubstr("no check ran"));
}

TEST(SetupOf, GivesEachChoreOnlyTheJobsThatItNeeds) {
  const auto setup = [](const char* chore, bool is_added, const char* test,
                        bool has_merge_base = false) {
    v1::CheckTaskRequest task;
    if (*chore != '\0')
      *task.mutable_chore() = Must(ChooseChore(ShippedCatalog(), chore, ""));
    v1::RepoSettings settings;
    settings.set_test(test);
    const auto chosen =
        gateway::SetupOf(task, settings, is_added, has_merge_base);
    return chosen ? ToStoredJson(*chosen) : "none";
  };
  EXPECT_EQ(setup("fix", false, ""), "none");
  EXPECT_EQ(setup("fix", false, "make"), R"({"checks":"first"})");
  EXPECT_EQ(setup("fix", true, ""),
            R"({"checks":"first","environment":true,"workspace":true})");
  EXPECT_EQ(setup("docs", false, "make"), R"({"checks":"on_patch"})");
  EXPECT_EQ(setup("bump", true, ""),
            R"({"checks":"first","environment":true})");
  EXPECT_EQ(setup("bump", false, "make"), R"({"checks":"on_patch"})");
  EXPECT_EQ(setup("review", true, "make"), "none");
  EXPECT_EQ(setup("review", false, "", true), "none");
  EXPECT_EQ(setup("review", true, "", true),
            R"({"checks":"on_change","environment":true,"fixed_steps":2})");
  EXPECT_EQ(setup("", false, "make"), "none");
  EXPECT_EQ(setup("", true, ""), R"({"environment":true,"workspace":true})");
}

}  // namespace
}  // namespace agentvault::testing
