#include "services/planner/llm/dialect.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "lib/base/text.h"
#include "re2/re2.h"

namespace agentvault::planner {
namespace {

Json AsPlainText(const Json& message) {
  if (TextOf(message, "role") == "tool")
    return {{"role", "user"}, {"content", TextOf(message, "content")}};
  const Json& calls = Member(message, "tool_calls");
  if (calls.empty()) return message;
  const Json& function = Member(calls[0], "function");
  return {
      {"role", "assistant"},
      {"content",
       absl::StrCat(R"({"name": )", DumpJson(Member(function, "name")),
                    R"(, "arguments": )", TextOf(function, "arguments"), "}")}};
}

void SpellOutTools(Json& request) {
  Json& messages = request["messages"];
  for (Json& message : messages) message = AsPlainText(message);
  std::string instructions =
      TextOf(messages[0], "content") +
      "\nAnswer with only the JSON object, for one of these:\n";
  for (const Json& tool : request["tools"])
    absl::StrAppend(&instructions, DumpJson(Member(tool, "function")), "\n");
  messages[0]["content"] = instructions;
  request.erase("tools");
}

}  // namespace

// OpenAI's reasoning models refuse the cap's old name; Ollama ignores the new
// one.
Dialect::Dialect(const LlmSettings& settings)
    : new_cap_name_(absl::StartsWith(settings.url, "https://api.openai.com/")),
      no_tools_(!settings.tools) {}

Json Dialect::Fit(Json request, bool needs_tools) const {
  if (new_cap_name_) {
    request["max_completion_tokens"] = request["max_tokens"];
    request.erase("max_tokens");
  }
  if (no_temperature_) request.erase("temperature");
  if (no_tools_ && !needs_tools && request.contains("tools"))
    SpellOutTools(request);
  if (no_reasoning_ && request.contains("tools"))
    request["reasoning_effort"] = "none";
  return request;
}

void Dialect::LearnFrom(const HttpResponse& refusal) {
  // As Ollama, vLLM and llama.cpp say it.
  static const LazyRE2 kNoTools = {
      "(?i)does not support tools|--enable-auto-tool-choice|tools param "
      "requires|unsupported param: tools"};
  const std::string text = ToUtf8(refusal.body);
  const std::string param =
      TextOf(Member(ParseJson(text).value_or(nullptr), "error"), "param");
  if (param == "max_tokens" && absl::StrContains(text, "max_completion_tokens"))
    new_cap_name_ = true;
  if (param == "reasoning_effort") no_reasoning_ = true;
  if (param == "temperature") no_temperature_ = true;
  if (RE2::PartialMatch(text, *kNoTools)) no_tools_ = true;
}

}  // namespace agentvault::planner
