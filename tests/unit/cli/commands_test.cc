#include <filesystem>

#include "absl/strings/str_split.h"
#include "gmock/gmock.h"
#include "tests/support/scratch.h"
#include "tests/unit/cli/run_cli.h"

namespace agentvault::testing {
namespace {

using cli::Strings;
using ::testing::HasSubstr;

// Returns how many commands and groups it checked.
int CheckHelp(const Path& home, const std::string& command) {
  const auto run = [&home](const std::string& line) {
    return RunCli(home, absl::StrSplit(line, ' ', absl::SkipEmpty()));
  };
  EXPECT_THAT(run(command + " --help"),
              HasSubstr("Usage: agent-vault" + command));
  int count = 1;
  for (const absl::string_view child : absl::StrSplit(
           run("complete" + command + " x"), '\n', absl::SkipEmpty())) {
    count += CheckHelp(home, absl::StrCat(command, " ", child));
  }
  return count;
}

TEST(CommandLine, EveryCommandHasHelp) {
  const Scratch home;
  EXPECT_GT(CheckHelp(home.path(), ""), 50);
}

TEST(CommandLine, BadInputExits2AndNamesTheCause) {
  const Scratch home;
  const std::vector<std::pair<Strings, std::string>> cases = {
      {{"submit", "x", "--context", "/nowhere"}, "cannot read /nowhere"},
      {{"submit", "x", "--context", "/dev/zero"}, "limit"},
      {{"submit", "x", "--fail-on", "high"}, "requires --wait"},
      {{"submit", "exec", "--", "ls"}, "not expected: ls"},
      {{"exec"}, "give a command"},
      {{"exec", "echo", "-n", "hi"}, "put -- before"},
      {{"exec", "--timeout", "soon", "--", "true"}, "is not a duration"},
      {{"verify", ""}, "is empty"},
      {{"verify", "--bundle", "a", "--repo", "b"}, "excludes"},
      {{"list", "--state", "asleep"}, "is not one of queued"},
      {{"list", "--limit", "0"}, "not in range"},
      {{"export"}, "--out is required"},
      {{"completion", "csh"}, "csh not in"},
      {{"frobnicate"}, "--help"}};
  for (const auto& [arguments, cause] : cases) {
    EXPECT_THAT(RunCli(home.path(), arguments, 2), HasSubstr(cause));
  }
}

TEST(Init, CreatesNewPrivateKeysOnlyOnce) {
  const Scratch one;
  const Scratch other;
  const auto init = [](const Scratch& home) {
    return TextOf(Must(ParseJson(RunCli(home.path(), {"init", "--json"}))),
                  "root_key");
  };
  const std::string root = init(one);
  EXPECT_EQ(RunCli(one.path(), {"key", "public"}), root + "\n");
  EXPECT_NE(init(other), root);
  for (const Path& key : Must(ListDirectory(one.path() / "keys"))) {
    EXPECT_EQ(
        static_cast<int>(std::filesystem::status(key).permissions()) & 077, 0)
        << key;
  }
  EXPECT_THAT(RunCli(one.path(), {"init"}, 2), HasSubstr("already holds keys"));
}

}  // namespace
}  // namespace agentvault::testing
