#ifndef TESTS_UNIT_CLI_RUN_CLI_H_
#define TESTS_UNIT_CLI_RUN_CLI_H_

#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "cli/commands/commands.h"
#include "gtest/gtest.h"

namespace agentvault::testing {

// Runs a command in this process, checks its exit code, and returns all that it
// printed. It sees no setting but `home`, so it can find no service.
inline std::string RunCli(const Path& home,
                          const std::vector<std::string>& arguments,
                          int expected_code = 0) {
  ::testing::internal::CaptureStdout();
  ::testing::internal::CaptureStderr();
  const int code = cli::RunCommandLine(
      arguments,
      {{"AGENT_VAULT_HOME", home}, {"AGENT_VAULT_CACHE", home / "cache"}});
  std::string text = ::testing::internal::GetCapturedStdout();
  text += ::testing::internal::GetCapturedStderr();
  EXPECT_EQ(code, expected_code)
      << absl::StrJoin(arguments, " ") << ": " << text;
  return text;
}

}  // namespace agentvault::testing

#endif  // TESTS_UNIT_CLI_RUN_CLI_H_
