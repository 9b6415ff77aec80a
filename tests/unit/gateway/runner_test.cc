// The runner's effects: what it records, and how it waits.

#include <string>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/matchers.h"
#include "tests/support/must.h"
#include "tests/support/vault/test_vault.h"

namespace agentvault::testing {
namespace {

using std::chrono::hours;
using std::chrono::seconds;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Runner : public ::testing::Test {
 protected:
  std::string SubmitCommand() {
    return vault.Submit({{"command", Json::array({"true"})}});
  }

  TestVault vault;
};

TEST_F(Runner, RecordsEachIntentBeforeItsEffect) {
  const std::string id = SubmitCommand();
  vault.before_step = [&] {
    EXPECT_EQ(vault.Kinds(id), "submission claim step_intent");
    return absl::OkStatus();
  };
  EXPECT_EQ(vault.Run(id).state(), v1::TASK_STATE_DONE);
  EXPECT_EQ(vault.Kinds(id),
            "submission claim step_intent step_start step_result seal");
  EXPECT_EQ(Outcome(vault.gateway().Verify(id)), "ok");
}

TEST_F(Runner, WaitsForAnExecutorThatComesBack) {
  vault.before_step = [&] {
    return vault.time.elapsed < seconds(50) ? Unavailable("no Docker")
                                            : absl::OkStatus();
  };
  EXPECT_EQ(vault.Run(SubmitCommand()).state(), v1::TASK_STATE_DONE);
  EXPECT_THAT(vault.waited_for, ElementsAre("no Docker", ""));
}

TEST_F(Runner, GivesUpOnAnOutageAtItsLimit) {
  vault.before_step = [] { return Unavailable("no Docker"); };
  const v1::Task task = vault.Run(SubmitCommand());
  EXPECT_EQ(task.error(), "gave up after waiting 1m: no Docker");
  EXPECT_EQ(vault.Kinds(task.task_id()),
            "submission claim step_intent interruption seal");
  EXPECT_GE(vault.time.elapsed, seconds(60));
  EXPECT_LE(vault.time.elapsed, seconds(65));
}

TEST_F(Runner, WaitsForCapacityWithNoDeadline) {
  vault.before_step = [&] {
    return vault.time.elapsed < seconds(600)
               ? absl::ResourceExhaustedError("busy")
               : absl::OkStatus();
  };
  EXPECT_EQ(vault.Run(SubmitCommand()).state(), v1::TASK_STATE_DONE);
}

TEST_F(Runner, WaitingForCapacityDoesNotResetTheOutageTimer) {
  int calls = 0;
  vault.before_step = [&] {
    if (calls == 100) return absl::OkStatus();
    return ++calls % 2 == 0 ? absl::ResourceExhaustedError("busy")
                            : Unavailable("no Docker");
  };
  EXPECT_THAT(vault.Run(SubmitCommand()).error(), HasSubstr("gave up"));
}

TEST_F(Runner, WaitsForTheLedgerWithNoDeadline) {
  int calls = 0;
  vault.before_step = [&] {
    vault.ledger.down = ++calls == 1;
    return calls <= 2 ? Unavailable("no ledger") : absl::OkStatus();
  };
  vault.time.on_sleep = [&] {
    vault.ledger.down = vault.time.elapsed < hours(1);
  };
  EXPECT_EQ(vault.Run(SubmitCommand()).state(), v1::TASK_STATE_DONE);
}

TEST_F(Runner, FailsAtOnceOnWhatNeedsTheOperator) {
  vault.before_step = [] { return Precondition("the self-test failed"); };
  EXPECT_EQ(vault.Run(SubmitCommand()).error(), "the self-test failed");
  vault.before_move = [] { return absl::InternalError("a bug"); };
  EXPECT_EQ(vault.Work({}).error(), "a bug");
  EXPECT_EQ(vault.time.elapsed, Millis(0));
}

TEST_F(Runner, NeverRunsACommandAgainAfterARestart) {
  const std::string id = SubmitCommand();
  int calls = 0;
  vault.before_step = [&] {
    ++calls;
    vault.stop.request_stop();
    return Unavailable("stopping");
  };
  EXPECT_EQ(vault.Run(id).state(), v1::TASK_STATE_RUNNING);
  EXPECT_THAT(vault.Run(id).error(), HasSubstr("never run twice"));
  EXPECT_EQ(calls, 1);
}

TEST_F(Runner, AnAgentsTaskCanBeResumedAtEveryMove) {
  vault.model.script = {Plan(), Shell("echo 1"), Shell("echo 2"), Finish()};
  const std::string id = vault.Submit();
  vault.before_move = [&] {
    vault.stop.request_stop();
    return absl::OkStatus();
  };
  int runs = 1;
  while (!IsAtRest(vault.Run(id).state())) ++runs;
  EXPECT_EQ(runs, 5);
  EXPECT_EQ(vault.View(id).steps_size(), 2);
  EXPECT_EQ(vault.model.requests.size(), 4);
}

TEST_F(Runner, StartsAgainFromTheBaseWhenTheFilesAreLost) {
  int calls = 0;
  vault.before_step = [&] {
    return ++calls == 1 ? absl::OutOfRangeError("gone") : absl::OkStatus();
  };
  const v1::Task task = vault.Work({Shell("a"), Plan(), Shell("a"), Finish()});
  EXPECT_EQ(task.state(), v1::TASK_STATE_DONE);
  EXPECT_THAT(vault.Kinds(task.task_id()), HasSubstr("interruption restart"));
}

TEST_F(Runner, ACancellationEndsAWait) {
  const std::string id = SubmitCommand();
  vault.before_step = [] { return Unavailable("no Docker"); };
  vault.time.on_sleep = [&] { vault.Cancel(id); };
  EXPECT_EQ(vault.Run(id).state(), v1::TASK_STATE_CANCELLED);
}

TEST_F(Runner, LeavesATaskThatAnotherGatewayHasLeased) {
  const std::string id = SubmitCommand();
  const gateway::Gateway& own = vault.gateway();
  const gateway::Gateway other{own.settings, own.ledger,  own.peers,
                               own.key,      own.sources, "other"};
  Must(other.Lease(id));
  vault.Run(id);
  EXPECT_EQ(vault.Kinds(id), "submission");
}

}  // namespace
}  // namespace agentvault::testing
