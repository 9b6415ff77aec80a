// Chat Completions, as OpenAI and the many compatible servers speak it.

#include "services/planner/api/chat.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "services/planner/api/adapter.h"
#include "services/planner/api/chat_stream.h"

namespace agentvault::planner {
namespace {

Json ChatFunction(const Function& function) {
  Json spelled = {{"name", function.name},
                  {"description", function.description},
                  {"parameters", function.parameters}};
  if (function.strict) spelled["strict"] = true;
  return spelled;
}

std::string WithToolsSpelledOut(const Prompt& prompt) {
  std::string text = prompt.instructions +
                     "\nTo call a tool, answer with only a JSON object: "
                     R"({"name": "TOOL", "arguments": {...}}. The tools are:)"
                     "\n";
  for (const Function& function : prompt.functions)
    absl::StrAppend(&text, DumpJson(ChatFunction(function)), "\n");
  return text;
}

// Takes the calls out of a message, and mends in it only what the server would
// refuse to take back.
std::vector<ToolCall> TakeChatCalls(Json& message, const std::string& seed) {
  Json::array_t listed = ListOf(message, "tool_calls");
  if (listed.empty() && Member(message, "function_call").is_object()) {
    listed.push_back({{"function", message["function_call"]}});
    message.erase("function_call");
  }
  std::erase_if(listed, [](const Json& call) {
    return !Member(call, "function").is_object();
  });
  std::vector<ToolCall> calls;
  for (Json& call : listed) {
    Json& function = call["function"];
    const std::string arguments = ArgumentsText(Member(function, "arguments"));
    calls.push_back({EnsureCallId(call, "id", seed, calls.size()),
                     TextOf(function, "name"), arguments});
    function["arguments"] = AcceptableArguments(arguments);
    call["type"] = "function";
  }
  message.erase("tool_calls");
  if (!listed.empty()) message["tool_calls"] = std::move(listed);
  return calls;
}

class Chat : public Adapter {
 public:
  const char* path() const override { return "/chat/completions"; }
  const char* list_name() const override { return "messages"; }

  bool RunsInClient(const Json& tool) const override {
    const std::string type = TextOf(tool, "type");
    return type == "function" || type == "custom";
  }

  Json Options(const Prompt& prompt, const CallOptions& call,
               const Dialect& dialect) const override {
    Json options = {
        {"model", call.model},
        {dialect.new_cap_name ? "max_completion_tokens" : "max_tokens",
         call.max_output_tokens},
        {"stream", true},
        {"stream_options", {{"include_usage", true}}}};
    if (!call.reasoning.empty()) options["reasoning_effort"] = call.reasoning;
    if (prompt.sampling.is_object()) options.update(prompt.sampling);
    if (prompt.functions.empty() || SpellsOut(prompt, dialect)) return options;
    for (const Function& function : prompt.functions) {
      options["tools"].push_back(
          {{"type", "function"}, {"function", ChatFunction(function)}});
    }
    if (prompt.calls != Prompt::Calls::kAllowed)
      options["tool_choice"] = "none";
    return options;
  }

  Json::array_t Messages(const Prompt& prompt,
                         const Dialect& dialect) const override {
    Json::array_t messages;
    if (!prompt.instructions.empty()) {
      messages.push_back(
          {{"role", "system"},
           {"content", SpellsOut(prompt, dialect) ? WithToolsSpelledOut(prompt)
                                                  : prompt.instructions}});
    }
    for (const Message& message : prompt.messages) {
      if (const auto* turn = std::get_if<AssistantTurn>(&message)) {
        const bool is_ours =
            turn->api == LlmApi::kChat && !turn->native.empty();
        messages.push_back(is_ours ? turn->native[0] : ToChatMessage(*turn));
        continue;
      }
      const auto& user = std::get<UserTurn>(message);
      for (const ToolResult& result : user.results) {
        messages.push_back({{"role", "tool"},
                            {"tool_call_id", result.call_id},
                            {"content", result.text}});
      }
      if (!user.text.empty() || user.results.empty())
        messages.push_back({{"role", "user"}, {"content", user.text}});
    }
    return messages;
  }

  Assembled Assemble(const std::vector<Json>& events) const override {
    return AssembleChunks(events);
  }

  std::optional<Answer> AnswerIn(const Json& body,
                                 const std::string& seed) const override {
    const Json::array_t& choices = ListOf(body, "choices");
    if (choices.empty()) return std::nullopt;
    const std::string reason = TextOf(choices[0], "finish_reason");
    Json message = Member(choices[0], "message");
    if (reason == "error" || reason == "insufficient_system_resource" ||
        !message.is_object()) {
      return std::nullopt;
    }
    Answer answer;
    AssistantTurn& turn = answer.turn;
    turn.calls = TakeChatCalls(message, seed);
    turn.text = TextOf(message, "content") +
                TextOfParts(ListOf(message, "content"), "text");
    if (reason == "length" || reason == "model_length") {
      answer.end = Answer::End::kCutOff;
    } else if (reason == "content_filter") {
      answer.end = Answer::End::kFiltered;
    } else if (!TextOf(message, "refusal").empty()) {
      answer.end = Answer::End::kRefused;
      turn.text = TextOf(message, "refusal");
    } else if (reason == "stop" && turn.text.empty() && turn.calls.empty() &&
               UsageIn(body).completion_tokens == 0) {
      answer.end = Answer::End::kBlank;
    }
    message["role"] = "assistant";
    turn.native.push_back(std::move(message));
    return answer;
  }

  Usage UsageIn(const Json& body) const override {
    const Json& counts = Member(body, "usage");
    const Json& prompt = Member(counts, "prompt_tokens_details");
    Usage usage = {
        .prompt_tokens = CountOf(counts, "prompt_tokens"),
        .cached_tokens = std::max(CountOf(prompt, "cached_tokens"),
                                  CountOf(counts, "prompt_cache_hit_tokens")),
        .cache_write_tokens = CountOf(prompt, "cache_write_tokens"),
        .completion_tokens = CountOf(counts, "completion_tokens"),
        .reasoning_tokens = CountOf(Member(counts, "completion_tokens_details"),
                                    "reasoning_tokens")};
    // Gemini and xAI count thinking only in the total.
    const uint64_t named = usage.prompt_tokens + usage.completion_tokens;
    if (const uint64_t total = CountOf(counts, "total_tokens"); total > named) {
      usage.completion_tokens += total - named;
      usage.reasoning_tokens = std::max(usage.reasoning_tokens, total - named);
    }
    return usage;
  }

 private:
  // A user's own agent expects real calls, so it is told of the refusal.
  static bool SpellsOut(const Prompt& prompt, const Dialect& dialect) {
    return dialect.no_tools && !prompt.functions.empty() &&
           prompt.sampling.is_null();
  }
};

}  // namespace

Json ToChatMessage(const AssistantTurn& turn) {
  Json message = {{"role", "assistant"}, {"content", turn.text}};
  for (const ToolCall& call : turn.calls) {
    if (call.id.empty()) continue;
    message["tool_calls"].push_back(
        {{"id", call.id},
         {"type", "function"},
         {"function", {{"name", call.name}, {"arguments", call.arguments}}}});
  }
  return message;
}

const Adapter& ChatAdapter() {
  static const Chat kAdapter;
  return kAdapter;
}

}  // namespace agentvault::planner
