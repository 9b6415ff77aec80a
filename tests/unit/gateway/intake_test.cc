// What a task may name, and what the gateway fetches for it.

#include <string>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/matchers.h"
#include "tests/support/vault/test_vault.h"

namespace agentvault::testing {
namespace {

using ::testing::AllOf;
using ::testing::Not;

class Intake : public ::testing::Test {
 protected:
  absl::StatusOr<std::string> Review(const std::string& repo,
                                     Json request = {}) {
    request["task"] = "review this";
    request["repo"] = repo;
    return vault.TrySubmit(request);
  }
  std::string MergeBase(const Json& refs) {
    return vault.View(Must(Review(vault.InRepo("pwd"), refs))).merge_base();
  }

  TestVault vault;
};

TEST_F(Intake, AnOlderAncestorDoesNotPassForTheMergeBase) {
  const std::string fork = vault.InRepo(R"(
      git branch side; echo 2 > a; save; git branch topic
      for n in $(seq 20); do echo $n > b; save; done
      git switch -q side; echo 1 > c; save; git switch -q main; git merge -q --no-edit side
      git switch -q topic; echo 3 > a; save; git rev-parse HEAD~)");
  EXPECT_EQ(MergeBase({{"base", "main"}, {"head", "topic"}}), fork);
}

TEST_F(Intake, ABadRefIsNamedAndLeavesNoClone) {
  const std::string repo = vault.InRepo("pwd");
  for (const auto& [refs, cause] : std::vector<std::pair<Json, std::string>>{
           {{{"head", "nowhere"}},
            "no branch, tag or full commit id 'nowhere'"},
           {{{"base", std::string(40, 'f')}},
            "no branch, tag or full commit id"},
           {{{"base", "main"}}, "the diff is empty"},
           {{{"head", "--upload-pack=x"}}, "is not a branch, tag or commit"},
           {{{"head", "main:refs/heads/x"}},
            "is not a branch, tag or commit"}}) {
    EXPECT_THAT(Review(repo, refs), FailsWith(cause));
    EXPECT_TRUE(vault.gateway().sources.List().empty());
  }
}

TEST_F(Intake, ARepositoryThatIsAbsentOrTooLargeIsNamed) {
  vault.Write("gateway.toml",
              "max_repo_mib = 1\n[[hosts]]\nurl = 'https://git.invalid'\nrepos "
              "= ['*']");
  EXPECT_THAT(Review(vault.settings.home / "absent"),
              FailsWith("cannot be read"));
  EXPECT_THAT(Review("https://git.invalid/a.git"), FailsWith("cannot be read"));
  // Git's own words are passed on as one line.
  EXPECT_THAT(Review(vault.settings.home),
              AllOf(FailsWith("does not appear to be a git repository"),
                    Not(FailsWith("\n")), Not(FailsWith("\\n"))));
  EXPECT_THAT(
      Review(vault.InRepo("head -c 2M /dev/urandom > noise; save; pwd")),
      FailsWith("larger than max_repo_mib"));
}

TEST_F(Intake, OnlyWhatIsListedMayBeNamed) {
  vault.Write("gateway.toml",
              "[[hosts]]\nurl = 'https://git.invalid'\nrepos = ['acme/*']");
  for (const auto& [url, cause] :
       std::vector<std::pair<std::string, std::string>>{
           {"https://other.invalid/acme/app", "does not list"},
           {"https://git.invalid.other.invalid/acme/app", "does not list"},
           {"https://git.invalid/evil/app", "does not list"},
           {"https://git.invalid/acme/../evil/app",
            "expected an absolute path"},
           {"https://git.invalid/acme/%2e%2e/evil",
            "expected an absolute path"},
           {"https://me:hunter2@git.invalid/acme/app", "no user or password"},
           {"ext::sh -c true", "expected an absolute path"},
           {"git@git.invalid:acme/app", "SSH is not supported"}}) {
    EXPECT_THAT(Review(url),
                AllOf(FailsWith(cause), Not(FailsWith("hunter2"))));
  }
}

TEST_F(Intake, AChoreHasFrom1To200Steps) {
  for (const int steps : {0, 1, 200, 201}) {
    vault.Write("chores/long.toml", absl::StrCat("max_steps = ", steps));
    const auto submitted = vault.TrySubmit({{"task", "x"}, {"chore", "long"}});
    if (steps == 1 || steps == 200) {
      EXPECT_THAT(submitted, IsOk());
    } else {
      EXPECT_THAT(submitted, FailsWith("max_steps: must be from 1 to 200"));
    }
  }
}

}  // namespace
}  // namespace agentvault::testing
