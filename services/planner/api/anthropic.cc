// Anthropic's Messages API.

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/ascii.h"
#include "lib/base/regex.h"
#include "services/planner/api/adapter.h"

namespace agentvault::planner {
namespace {

constexpr uint64_t kLeastThinkingTokens = 1024;

Json TextBlock(const std::string& text) {
  return {{"type", "text"}, {"text", text}};
}

void MarkForCache(Json& block) {
  block["cache_control"] = {{"type", "ephemeral"}};
}

// The API refuses such a block, even one that it sent.
bool IsBlankText(const Json& block) {
  return TextOf(block, "type") == "text" &&
         absl::StripAsciiWhitespace(TextOf(block, "text")).empty();
}

Json BlocksOf(const AssistantTurn& turn) {
  if (turn.api == LlmApi::kAnthropic && !turn.native.empty())
    return Member(turn.native[0], "content");
  Json::array_t blocks = {TextBlock(turn.text)};
  for (const ToolCall& call : turn.calls) {
    if (call.id.empty()) continue;
    blocks.push_back({{"type", "tool_use"},
                      {"id", call.id},
                      {"name", call.name},
                      {"input", ObjectOrEmpty(call.arguments)}});
  }
  std::erase_if(blocks, IsBlankText);
  return blocks;
}

Json BlocksOf(const UserTurn& turn) {
  Json::array_t blocks;
  for (const ToolResult& result : turn.results) {
    blocks.push_back({{"type", "tool_result"},
                      {"tool_use_id", result.call_id},
                      {"content", result.text}});
    if (result.is_error) blocks.back()["is_error"] = true;
  }
  blocks.push_back(TextBlock(turn.text));
  std::erase_if(blocks, IsBlankText);
  return blocks;
}

void AddThinking(const CallOptions& call, const Dialect& dialect,
                 Json& options) {
  if (call.reasoning == "none") return;
  if (!dialect.thinking_needs_budget) {
    options["thinking"] = {{"type", "adaptive"}};
    if (!call.reasoning.empty()) {
      options["output_config"]["effort"] =
          call.reasoning == "minimal" ? "low" : call.reasoning;
    }
  } else if (call.max_output_tokens / 2 >= kLeastThinkingTokens) {
    options["thinking"] = {{"type", "enabled"},
                           {"budget_tokens", call.max_output_tokens / 2}};
  }
}

void AddAnthropicSampling(const Json& sampling, Json& options) {
  // Current models refuse `temperature` and `top_p`.
  if (const Json& stop = Member(sampling, "stop"); !stop.is_null())
    options["stop_sequences"] = stop.is_array() ? stop : Json::array({stop});
  if (const Json& schema = Member(
          Member(Member(sampling, "response_format"), "json_schema"), "schema");
      schema.is_object()) {
    options["output_config"]["format"] = {{"type", "json_schema"},
                                          {"schema", schema}};
  }
  if (!options.contains("tools")) return;
  const Json& choice = Member(sampling, "tool_choice");
  if (choice == "none") {
    options["tool_choice"] = {{"type", "none"}};
    return;
  }
  if (choice == "required") options["tool_choice"] = {{"type", "any"}};
  if (choice.is_object()) {
    options["tool_choice"] = {
        {"type", "tool"}, {"name", TextOf(Member(choice, "function"), "name")}};
  }
  if (Member(sampling, "parallel_tool_calls") == false) {
    options["tool_choice"].emplace("type", "auto");
    options["tool_choice"]["disable_parallel_tool_use"] = true;
  }
}

void AddBlockDelta(const Json& delta, Json& block) {
  for (const char* name : {"text", "thinking", "signature", "partial_json"})
    AppendText(block, name, Member(delta, name));
}

// Input that is no JSON stays text, so that the model can be told.
void EndBlock(Json& block) {
  const std::string input = TextOf(block, "partial_json");
  block.erase("partial_json");
  if (!input.empty()) block["input"] = ParseJson(input).value_or(input);
}

// Each event's counts are the totals so far.
void UpdateCounts(const Json& counts, Json& body) {
  if (!counts.is_object()) return;
  if (!body["usage"].is_object()) body["usage"] = Json::object();
  for (const auto& [name, count] : counts.items()) {
    if (!count.is_null()) body["usage"][name] = count;
  }
}

class Anthropic : public Adapter {
 public:
  const char* path() const override { return "/messages"; }
  const char* list_name() const override { return "messages"; }
  const char* instructions_name() const override { return "system"; }

  bool RunsInClient(const Json& tool) const override {
    static const LazyRE2 kInClient = {
        R"(custom|(bash|text_editor|computer|memory)_\d{8})"};
    return Member(tool, "type").is_null() ||
           RE2::FullMatch(TextOf(tool, "type"), *kInClient);
  }

  Json Options(const Prompt& prompt, const CallOptions& call,
               const Dialect& dialect) const override {
    Json options = {{"model", call.model},
                    {"max_tokens", call.max_output_tokens},
                    {"stream", true}};
    if (!prompt.instructions.empty()) {
      options["system"] = Json::array({TextBlock(prompt.instructions)});
      // This covers the tools too, and outlasts a summary.
      MarkForCache(options["system"][0]);
    }
    for (const Function& function : prompt.functions) {
      options["tools"].push_back({{"name", function.name},
                                  {"description", function.description},
                                  {"input_schema", function.parameters}});
    }
    // A change of `tool_choice` empties the cache of messages.
    if (prompt.calls == Prompt::Calls::kForbidden)
      options["tool_choice"] = {{"type", "none"}};
    if (!call.reasoning.empty() || prompt.sampling.is_null())
      AddThinking(call, dialect, options);
    AddAnthropicSampling(prompt.sampling, options);
    return options;
  }

  Json::array_t Messages(const Prompt& prompt,
                         const Dialect& /*dialect*/) const override {
    Json::array_t messages;
    for (const Message& message : prompt.messages) {
      Json blocks =
          std::visit([](const auto& turn) { return BlocksOf(turn); }, message);
      if (blocks.empty()) continue;
      const bool is_user = std::holds_alternative<UserTurn>(message);
      messages.push_back({{"role", is_user ? "user" : "assistant"},
                          {"content", std::move(blocks)}});
    }
    return messages;
  }

  // The provider looks only 20 blocks back from a mark for what it has cached,
  // and a turn of many calls is longer. The first result is within reach.
  void MarkEnd(Json& message) const override {
    Json& blocks = message["content"];
    if (blocks.size() > 8) MarkForCache(blocks.front());
    MarkForCache(blocks.back());
  }

  void Unmark(Json& message) const override {
    if (ListOf(message, "content").empty()) return;
    Json& blocks = message["content"];
    for (Json& block : blocks) {
      if (block.is_object()) block.erase("cache_control");
    }
    // Plain text has to become a block to carry a mark.
    if (blocks.size() == 1 && blocks[0].size() == 2 &&
        TextOf(blocks[0], "type") == "text" &&
        Member(blocks[0], "text").is_string()) {
      blocks = TextOf(blocks[0], "text");
    }
  }

  Assembled Assemble(const std::vector<Json>& events) const override {
    Assembled stream;
    std::map<uint64_t, Json> blocks;
    for (const Json& event : events) {
      const std::string type = TextOf(event, "type");
      const Json& delta = Member(event, "delta");
      const uint64_t index = CountOf(event, "index");
      if (type == "message_start" && Member(event, "message").is_object()) {
        stream.body = Member(event, "message");
      } else if (type == "content_block_start" &&
                 Member(event, "content_block").is_object()) {
        blocks[index] = Member(event, "content_block");
      } else if (type == "content_block_delta" && blocks.contains(index)) {
        AddBlockDelta(delta, blocks[index]);
      } else if (type == "message_delta" && delta.is_object()) {
        stream.body.update(delta);
        UpdateCounts(Member(event, "usage"), stream.body);
      } else if (type == "error") {
        stream.body["error"] = Member(event, "error");
      }
      stream.whole |= type == "message_stop";
    }
    stream.body["content"] = Json::array();
    for (auto& [index, block] : blocks) {
      EndBlock(block);
      stream.body["content"].push_back(std::move(block));
    }
    return stream;
  }

  std::optional<Answer> AnswerIn(const Json& body,
                                 const std::string& seed) const override {
    if (!Member(body, "content").is_array()) return std::nullopt;
    Json::array_t blocks = ListOf(body, "content");
    std::erase_if(blocks, IsBlankText);
    Answer answer = {.turn = {.text = TextOfParts(blocks, "text"),
                              .api = LlmApi::kAnthropic}};
    std::vector<ToolCall>& calls = answer.turn.calls;
    for (Json& block : blocks) {
      answer.turn.is_bound |= TextOf(block, "type").ends_with("thinking");
      if (TextOf(block, "type") != "tool_use") continue;
      calls.push_back({EnsureCallId(block, "id", seed, calls.size()),
                       TextOf(block, "name"), ArgumentsText(block["input"])});
      if (!block["input"].is_object()) block["input"] = Json::object();
    }
    answer.turn.native.push_back(
        {{"role", "assistant"}, {"content", std::move(blocks)}});
    const std::string reason = TextOf(body, "stop_reason");
    if (reason == "max_tokens" || reason == "model_context_window_exceeded")
      answer.end = Answer::End::kCutOff;
    if (reason == "refusal") answer.end = Answer::End::kFiltered;
    return answer;
  }

  Usage UsageIn(const Json& body) const override {
    const Json& counts = Member(body, "usage");
    const uint64_t cached = CountOf(counts, "cache_read_input_tokens");
    const uint64_t written = CountOf(counts, "cache_creation_input_tokens");
    // Here alone, the count of input leaves the cache out.
    return {.prompt_tokens = CountOf(counts, "input_tokens") + cached + written,
            .cached_tokens = cached,
            .cache_write_tokens = written,
            .completion_tokens = CountOf(counts, "output_tokens"),
            .reasoning_tokens = CountOf(Member(counts, "output_tokens_details"),
                                        "thinking_tokens")};
  }
};

}  // namespace

const Adapter& AnthropicAdapter() {
  static const Anthropic kAdapter;
  return kAdapter;
}

}  // namespace agentvault::planner
