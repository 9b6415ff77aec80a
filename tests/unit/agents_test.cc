// Coding agents' files, and what a run is charged.

#include "lib/catalog/agents.h"

#include <string>
#include <utility>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/must.h"
#include "tests/support/scratch.h"
#include "tests/unit/trail_script.h"

namespace agentvault::testing {
namespace {

TEST(AgentFiles, TheShippedOnesArePinnedAndKeepTheRelayToThemselves) {
  const auto agents = Must(LoadAgents(""));
  EXPECT_EQ(agents.size(), 3);
  for (const auto& [name, agent] : agents) {
    EXPECT_FALSE(agent.sha256().empty() || agent.terms().empty()) << name;
    EXPECT_FALSE(agent.commands_may_call_model()) << name;
  }
}

TEST(AgentFiles, AMistakeIsNamed) {
  for (const auto& [more, complaint] :
       {std::pair{"wheel = 'a'", "sha256: a wheel needs its hashes"},
        {"wheel = 'a==1'", "wheel: expected a package's name"},
        {"wheel = 'a'\nsha256 = ['12']", "sha256[0]: expected 64"},
        {"environment = {'A B' = ''}", "environment.A B: expected"},
        {"files = {'../x' = ''}", "not a path"},
        {"ignore = ['!x']", "ignore[0]"},
        {"summary_omits = '('", "summary_omits"},
        {"comand = []", "comand"}}) {
    const Scratch home;
    home.Write("agents/mine.toml",
               absl::StrCat("description = 'x'\napi = 'chat'\nversion = '1'\n"
                            "command = ['x']\n",
                            more));
    EXPECT_THAT(std::string(LoadAgents(home.path()).status().message()),
                ::testing::AllOf(::testing::HasSubstr("mine.toml"),
                                 ::testing::HasSubstr(complaint)));
  }
}

TEST(AgentsTime, AnInterruptedRunIsCharged) {
  for (const auto& [submit, charged] :
       {std::pair{"submit_agent", 7000}, {"submit", 0}}) {
    Trail trail =
        Must(RunScript(absl::StrCat(submit, " claim call intent start")));
    v1::Commit end = NextCommit(trail, "result");
    end.mutable_step_result()->set_outcome(v1::OUTCOME_INTERRUPTED);
    end.mutable_step_result()->mutable_usage()->set_wall_ms(7000);
    Must(AddCommit(trail, end));
    EXPECT_EQ(trail.spent().time_ms(), charged);
  }
}

TEST(AgentsTime, ARunThatLostItsExecutorIsChargedUpToItsLastRecord) {
  Trail trail = Must(RunScript("submit_agent claim call intent"));
  for (const auto& [action, time] :
       {std::pair{"start", "2027-01-01T00:00:00.000Z"},
        {"programs", "2027-01-01T00:01:00.000Z"},
        {"interrupt", "2027-01-01T09:00:00.000Z"}}) {
    v1::Commit commit = NextCommit(trail, action);
    commit.set_time(time);
    Must(AddCommit(trail, commit));
  }
  EXPECT_EQ(trail.spent().time_ms(), 60'000);
}

}  // namespace
}  // namespace agentvault::testing
