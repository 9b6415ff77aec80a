#include "services/planner/llm/chat_reply.h"

#include <optional>

#include "absl/status/statusor.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/base/json.h"
#include "lib/base/time.h"
#include "tests/support/matchers.h"
#include "tests/support/must.h"

namespace agentvault::testing {
namespace {

using Kind = planner::ChatReply::Kind;

absl::StatusOr<planner::FunctionCall> CallWith(const Json& arguments) {
  const Json call = {
      {"function", {{"name", "run_command"}, {"arguments", arguments}}}};
  return planner::ExtractCall(
      {{"message", {{"tool_calls", Json::array({call})}}}});
}

TEST(ChatReply, SortsErrorsByWhatWouldHelp) {
  const auto kind = [](int status, const char* body) {
    return planner::ReadChatReply({.status = status, .body = body}).kind;
  };
  EXPECT_EQ(kind(429, "slow down"), Kind::kTryLater);
  EXPECT_EQ(kind(503, "<html>"), Kind::kTryLater);
  EXPECT_EQ(kind(429, R"({"error":{"code":"insufficient_quota"}})"),
            Kind::kRefused);
  EXPECT_EQ(kind(401, ""), Kind::kRefused);
  EXPECT_EQ(kind(200, R"({"choices":[]})"), Kind::kRefused);
  EXPECT_EQ(kind(400, R"({"error":{"type":"exceed_context_size_error"}})"),
            Kind::kContextTooLong);
}

TEST(ChatReply, AWaitIsBounded) {
  const auto wait = [](const char* header) {
    return planner::ReadChatReply(
               {.status = 429, .headers = {{"retry-after", header}}})
        .retry_after;
  };
  EXPECT_EQ(wait("2"), Millis(2000));
  EXPECT_EQ(wait("-5"), Millis(0));
  EXPECT_EQ(wait("1e99"), Millis(600'000));
  EXPECT_EQ(wait("soon"), std::nullopt);
}

TEST(ChatReply, ArgumentsAreAnObjectOrAnError) {
  EXPECT_EQ(Must(CallWith(R"({"a":1})")).arguments["a"], 1);
  EXPECT_EQ(Must(CallWith({{"a", 1}})).arguments["a"], 1);
  EXPECT_EQ(Must(CallWith("")).arguments, Json::object());
  EXPECT_THAT(CallWith(R"({"command":"ls)"), FailsWith("malformed JSON"));
  EXPECT_THAT(CallWith("[]"), FailsWith("must be a JSON object"));
}

TEST(ChatReply, ThinkingIsNeverTakenForTheCall) {
  const auto extract = [](const char* content) {
    return planner::ExtractCall({{"message", {{"content", content}}}});
  };
  EXPECT_EQ(
      Must(
          extract(
              "<think>maybe "
              "{\"a\":1}</"
              "think>\n```json\n{\"name\":\"f\",\"arguments\":{\"a\":2}}\n```"))
          .arguments["a"],
      2);
  EXPECT_THAT(extract(R"(<think>{"name":"f","arguments":{}})"),
              FailsWith("called no tool"));
}

}  // namespace
}  // namespace agentvault::testing
