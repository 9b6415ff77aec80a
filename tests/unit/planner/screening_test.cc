// Which of a coding agent's requests the relay refuses.

#include "services/planner/api/screening.h"

#include <string>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/matchers.h"
#include "tests/support/must.h"

namespace agentvault::testing {
namespace {

struct ScreenedRequest {
  LlmApi api;
  const char* body;
  const char* complaint = "";
};

absl::Status Screen(const ScreenedRequest& request) {
  return planner::ScreenRequest(planner::Adapter::For(request.api),
                                Must(ParseJson(request.body)));
}

TEST(Screening, RefusesWhatTheProviderWouldRunFetchOrLookUp) {
  using enum LlmApi;
  const char* tool = "a tool that the provider runs";
  const char* url = "content by URL";
  const char* stored = "content that the provider has stored";
  // clang-format off
  const ScreenedRequest requests[] = {
    {kAnthropic, R"({"tools":[{"type":"web_fetch_20250910","name":"web_fetch"}]})", tool},
    {kAnthropic, R"({"tools":[{"type":"new_tool_2030","name":"x"}]})", tool},
    {kAnthropic, R"({"mcp_servers":[{"name":"x"}]})", tool},
    {kAnthropic, R"({"container":"id"})", tool},
    {kAnthropic, R"({"messages":[{"role":"user","content":[{"type":"tool_result","content":[{"type":"document","source":{"type":"url","url":"https://a.invalid"}}]}]}]})", url},
    {kAnthropic, R"({"messages":[{"role":"user","content":[{"type":"image","source":{"type":"file","file_id":"f"}}]}]})", stored},
    {kResponses, R"({"tools":[{"type":"namespace","tools":[{"type":"mcp"}]}]})", tool},
    {kResponses, R"({"tools":[{"type":"shell","environment":{"type":"container_auto"}}]})", tool},
    {kResponses, R"({"tools":[{"type":"tool_search"}]})", tool},
    {kResponses, R"({"input":[{"type":"additional_tools","tools":[{"type":"web_search"}]}]})", tool},
    {kResponses, R"({"tool_choice":{"type":"web_search_preview"}})", tool},
    {kResponses, R"({"input":[{"role":"user","content":[{"type":"input_file","file_url":"//a.invalid"}]}]})", url},
    {kResponses, R"({"input":[{"id":"msg_1"}]})", stored},
    {kResponses, R"({"previous_response_id":"resp_1"})", stored},
    {kResponses, R"({"background":true})", "cannot be metered"},
    {kChat, R"({"webSearchOptions":{}})", tool},
    {kChat, R"({"messages":[{"role":"user","content":[{"type":"file","file":{"file_data":"https://a.invalid"}}]}]})", url},
    {kChat, R"({"models":["dear"]})", "another model"},
    {kChat, R"({"model":"a","Model":"dear"})", "ambiguous member 'Model'"},
    {kChat, R"({"toolſ":[]})", "ambiguous member"},
    {kChat, R"({"tools":{"type":"function"}})", "not a list"},
    {kChat, "[]", "not a JSON object"},
  };
  // clang-format on
  for (const ScreenedRequest& request : requests) {
    EXPECT_THAT(std::string(Screen(request).message()),
                ::testing::HasSubstr(request.complaint))
        << request.body;
  }
}

TEST(Screening, PassesWhatOnlyTheAgentActsOn) {
  using enum LlmApi;
  // clang-format off
  const ScreenedRequest requests[] = {
    {kAnthropic, R"({"tools":[{"name":"WebFetch","input_schema":{"properties":{"url":{"type":"web_search"}}}}],"mcp_servers":[]})"},
    {kAnthropic, R"({"messages":[{"role":"assistant","content":[{"type":"tool_use","input":{"url":"https://a.invalid","é":1}}]}]})"},
    {kResponses, R"({"tools":[{"type":"tool_search","execution":"client"},{"type":"custom"}],"previous_response_id":null,"background":false})"},
    {kResponses, R"({"input":[{"role":"user","content":[{"type":"input_image","image_url":"data:image/png;base64,AA=="}]}]})"},
    {kChat, R"({"messages":[{"role":"user","content":"See https://a.invalid"}],"new_field":1})"},
  };
  // clang-format on
  for (const ScreenedRequest& request : requests)
    EXPECT_THAT(Screen(request), IsOk()) << request.body;
}

}  // namespace
}  // namespace agentvault::testing
