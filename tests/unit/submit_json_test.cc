#include "services/gateway/api/submit_json.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/base/status.h"
#include "services/gateway/tasks/submission.h"
#include "tests/support/matchers.h"
#include "tests/support/must.h"

namespace agentvault::testing {
namespace {

std::string ContextOf(const std::string& members) {
  return Must(gateway::ParseSubmitJson(R"({"task":"t",)" + members + "}"))
      .context_bytes();
}

TEST(SubmitJson, AContextArrivesByteForByte) {
  EXPECT_EQ(ContextOf("\"context\":\"\xef\xbb\xbfx\\r\\n\xe9\""),
            "\xef\xbb\xbfx\r\n\xe9");
  EXPECT_EQ(ContextOf(R"("context":"\udce9 \\udce9 \ud83d\udce9")"),
            "\xe9 \\udce9 \xf0\x9f\x93\xa9");
  EXPECT_EQ(ContextOf(R"("context_base64":"AP8=")"), std::string("\0\xff", 2));
}

TEST(SubmitJson, EachWayToSendStrayBytesGivesTheSameContext) {
  const std::string bytes = "a\xff\xe9\r\n\xf0\x9f\x98\x80\\udc80";
  EXPECT_EQ(ContextOf("\"context\":\"a\xff\xe9\\r\\n\\ud83d\\ude00\\\\udc80\""),
            bytes);
  EXPECT_EQ(
      ContextOf(
          "\"context\":\"a\\udcff\\udce9\\r\\n\xf0\x9f\x98\x80\\\\udc80\""),
      bytes);
  EXPECT_EQ(
      ContextOf(R"("context_base64":")" + absl::Base64Escape(bytes) + "\""),
      bytes);
}

// What POST /submit checks before it needs the ledger.
absl::Status CheckBody(const std::string& body) {
  ASSIGN_OR_RETURN(const v1::SubmitRequest request,
                   gateway::ParseSubmitJson(body));
  RETURN_IF_ERROR(gateway::CheckSubmitRequest(request));
  return gateway::DescribeTask(request, "").status();
}

TEST(SubmitJson, AMistakeIsNamed) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"{}", "missing or empty"},
      {R"({"task": " \n"})", "missing or empty"},
      {"", "malformed JSON"},
      {R"({"task": "x")", "malformed JSON"},
      {R"({"task": "x", "task": "y"})", "appears twice"},
      {std::string(100'000, '['), "deeper than 64"},
      {"[]", "must be a JSON object"},
      {R"({"task": 7})", "task: expected a string, not 7"},
      {R"({"task": "x", "context": ["a"]})", "context: expected a string"},
      {R"({"task": "x", "contxt": "a"})", "contxt: unknown name"},
      {R"({"task": "x", "chore": "nap"})", "'nap' is not one of"},
      {R"({"context": "a", "context_base64": "YQ=="})",
       "together with context"},
      {R"({"command": ["a\u0000b"]})", "a NUL"},
      {R"({"task": ")" + std::string(65537, 'x') + "\"}", "limit of 65536"},
      {R"({"task": "x", "context": ")" + std::string((16 << 20) + 1, 'x') +
           "\"}",
       "limit of 16777216"}};
  for (const auto& [body, cause] : cases) {
    const absl::Status status = CheckBody(body);
    EXPECT_THAT(status, FailsWith(cause)) << body.substr(0, 60);
    EXPECT_THAT(status, HasCode(absl::StatusCode::kInvalidArgument));
  }
}

}  // namespace
}  // namespace agentvault::testing
