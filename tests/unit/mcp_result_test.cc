#include <string>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/config/credentials.h"
#include "lib/mcp/server.h"

namespace agentvault::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

Json ResultOf(const absl::StatusOr<Json>& returned) {
  const Json call = {{"jsonrpc", "2.0"},
                     {"id", 1},
                     {"method", "tools/call"},
                     {"params", {{"name", "status"}}}};
  const mcp::Tool tool = {
      "status", "", {}, true, [&returned](const Json&) { return returned; }};
  return Member(mcp::Answer(call, {tool}).value_or(Json()), "result");
}

TEST(McpResult, HoldsNoCredentialInAnyForm) {
  const std::string token =
      std::string("gh") + "p_" + "u8Jq2LmX5vB7nR1c" + "T4yW9zK3hD6fG0sA1eP5";
  const Json task = {{"stdout", "key " + token}, {"stdout_base64", "Y29weQ=="}};
  for (const std::string& said :
       {DumpJson(ResultOf(Json{{"tasks", {task}}})),
        DumpJson(ResultOf(absl::InvalidArgumentError("no ref " + token)))}) {
    EXPECT_THAT(said, HasSubstr(kCredentialMask));
    EXPECT_THAT(said, Not(HasSubstr(token)));
    EXPECT_THAT(said, Not(HasSubstr("Y29weQ==")));
  }
}

TEST(McpResult, SaysFirstThatItIsIncomplete) {
  const auto with = [](const Json& gaps) {
    Json task;
    task["proposal"]["incomplete"] = gaps;
    return ResultOf(Json{{"tasks", Json::array({task})}});
  };
  const Json partial = with(Json::array({Json{{"reason", "limit"}}}));
  EXPECT_THAT(TextOf(partial["content"][0], "text"), StartsWith("Incomplete"));
  EXPECT_THAT(TextOf(partial["structuredContent"], "notice"),
              HasSubstr("does not count as passing"));
  EXPECT_THAT(DumpJson(with(Json::array())), Not(HasSubstr("Incomplete")));
}

}  // namespace
}  // namespace agentvault::testing
