#include "services/gateway/api/submit_json.h"

#include <string>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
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

TEST(SubmitJson, AMistakeIsNamed) {
  EXPECT_THAT(gateway::ParseSubmitJson("[]"), FailsWith("JSON object"));
  EXPECT_THAT(gateway::ParseSubmitJson(R"({"task":7})"), FailsWith("task: "));
  EXPECT_THAT(
      gateway::ParseSubmitJson(R"({"context":"a","context_base64":"YQ=="})"),
      FailsWith("in place of context"));
}

}  // namespace
}  // namespace agentvault::testing
