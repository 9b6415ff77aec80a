// What the relay masks in a coding agent's request, and what it leaves alone.

#include "services/planner/relay/request_masker.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "gtest/gtest.h"
#include "lib/config/credentials.h"
#include "tests/support/must.h"

namespace agentvault::testing {
namespace {

// In `body`, HIDE and KEEP each stand for a token, and only HIDE is masked.
void ExpectMasked(LlmApi api, const char* body) {
  const std::string token =
      absl::StrCat("ghp", "_a7Kq2ZmP9a7Kq2ZmP9", "a7Kq2ZmP9a7Kq2ZmP9");
  const std::string expected =
      absl::StrReplaceAll(body, {{"HIDE", kCredentialMask}, {"KEEP", token}});
  planner::RequestMasker masker;
  // The second call finds the first one's texts in the cache.
  for (int call = 0; call < 2; ++call) {
    std::string sent =
        absl::StrReplaceAll(body, {{"HIDE", token}, {"KEEP", token}});
    Json request = Must(ParseJson(sent));
    masker.Mask(planner::Adapter::For(api), request, sent);
    EXPECT_EQ(sent, expected);
    EXPECT_EQ(request, Must(ParseJson(expected)));
  }
}

TEST(RequestMasker, MasksWhatTheAgentShowsInEachApi) {
  ExpectMasked(LlmApi::kChat, R"({"z":1.50, "messages":[
      {"role":"system","content":"a HIDE"},
      {"role":"user","content":[{"type":"text","text":"b\nHIDE"}]},
      {"role":"tool","content":"caf\u00e9"}, {"role":"tool","content":"HIDE"}]})");
  ExpectMasked(LlmApi::kResponses, R"({"instructions":"a HIDE","input":[
      {"type":"function_call_output","output":"{\"out\":\"HIDE\"}"},
      {"type":"shell_call_output","output":[{"stderr":"HIDE"}]}]})");
  ExpectMasked(LlmApi::kResponses, R"({"input":"HIDE"})");
  ExpectMasked(LlmApi::kAnthropic, R"({"system":[{"text":"a HIDE"}],
      "messages":[{"role":"user","content":[
      {"type":"tool_result","content":[{"type":"text","text":"b HIDE"}]},
      {"type":"document","source":{"type":"text","data":"c HIDE"}}]}]})");
}

TEST(RequestMasker, LeavesTheModelsOwnTurnsAsTheyWereSigned) {
  ExpectMasked(LlmApi::kAnthropic, R"({"messages":[
      {"role":"assistant","content":[{"type":"thinking","thinking":"a KEEP"},
                                     {"type":"tool_use","input":{"x":"b KEEP"}}]},
      {"role":"user","content":[{"content":"b KEEP"}, {"content":"c HIDE"}]}]})");
  ExpectMasked(LlmApi::kResponses, R"({"input":[
      {"type":"reasoning","summary":[{"text":"a KEEP"}]},
      {"type":"custom_tool_call","input":"b KEEP"},
      {"type":"custom_tool_call_output","output":"c HIDE"}]})");
}

TEST(RequestMasker, LeavesEncodedDataWhole) {
  ExpectMasked(LlmApi::kAnthropic, R"({"messages":[{"role":"user","content":[
      {"type":"image","source":{"type":"base64","data":"KEEP"}}]}]})");
  ExpectMasked(LlmApi::kChat, R"({"messages":[{"role":"user","content":[
      {"image_url":{"url":"data:,KEEP"}}, {"file":{"file_data":"KEEP"}}]}]})");
  ExpectMasked(
      LlmApi::kResponses,
      R"({"input":[{"type":"compaction","encrypted_content":"KEEP"}]})");
}

}  // namespace
}  // namespace agentvault::testing
