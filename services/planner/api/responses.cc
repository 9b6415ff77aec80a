// OpenAI's Responses API. The provider stores nothing, so its reasoning comes
// encrypted, and goes back with each request.

#include <utility>

#include "services/planner/api/adapter.h"

namespace agentvault::planner {
namespace {

void AddAssistantItems(const AssistantTurn& turn, Json::array_t& items) {
  if (turn.api == LlmApi::kResponses && !turn.native.empty()) {
    items.insert(items.end(), turn.native.begin(), turn.native.end());
    return;
  }
  if (!turn.text.empty()) {
    items.push_back(
        {{"type", "message"}, {"role", "assistant"}, {"content", turn.text}});
  }
  for (const ToolCall& call : turn.calls) {
    if (call.id.empty()) continue;
    items.push_back({{"type", "function_call"},
                     {"call_id", call.id},
                     {"name", call.name},
                     {"arguments", call.arguments}});
  }
}

void AddResponsesSampling(const Json& sampling, Json& options) {
  CopyMembers(sampling,
              {"temperature", "top_p", "parallel_tool_calls", "tool_choice"},
              options);
  if (const Json& named = Member(Member(sampling, "tool_choice"), "function");
      named.is_object()) {
    options["tool_choice"] = {{"type", "function"},
                              {"name", TextOf(named, "name")}};
  }
  if (const Json& asked = Member(sampling, "response_format");
      asked.is_object()) {
    Json format = {{"type", TextOf(asked, "type")}};
    CopyMembers(Member(asked, "json_schema"), {"name", "schema", "strict"},
                format);
    options["text"]["format"] = std::move(format);
  }
}

class Responses : public Adapter {
 public:
  const char* path() const override { return "/responses"; }
  const char* list_name() const override { return "input"; }
  const char* instructions_name() const override { return "instructions"; }

  bool IsByModel(const Json& item) const override {
    const std::string type = TextOf(item, "type");
    return Adapter::IsByModel(item) || type == "reasoning" ||
           type.ends_with("_call");
  }

  bool RunsInClient(const Json& tool) const override {
    const std::string type = TextOf(tool, "type");
    if (type == "tool_search") return TextOf(tool, "execution") == "client";
    if (type == "shell")
      return TextOf(Member(tool, "environment"), "type") == "local";
    // A namespace only groups tools, which are judged one by one.
    return type == "function" || type == "custom" || type == "namespace" ||
           type == "local_shell" || type == "apply_patch";
  }

  Json Options(const Prompt& prompt, const CallOptions& call,
               const Dialect& /*dialect*/) const override {
    Json options = {{"model", call.model},
                    {"max_output_tokens", call.max_output_tokens},
                    {"stream", true},
                    {"store", false},
                    {"include", Json::array({"reasoning.encrypted_content"})}};
    if (!prompt.instructions.empty())
      options["instructions"] = prompt.instructions;
    if (!call.cache_key.empty()) options["prompt_cache_key"] = call.cache_key;
    // Some models do not reason unless they are asked to.
    if (!call.reasoning.empty() || prompt.sampling.is_null()) {
      options["reasoning"]["effort"] =
          call.reasoning.empty() ? "medium" : call.reasoning;
    }
    AddResponsesSampling(prompt.sampling, options);
    for (const Function& function : prompt.functions) {
      // Left out, `strict` makes every optional parameter a required one.
      options["tools"].push_back({{"type", "function"},
                                  {"name", function.name},
                                  {"description", function.description},
                                  {"parameters", function.parameters},
                                  {"strict", function.strict}});
    }
    if (prompt.calls != Prompt::Calls::kAllowed)
      options["tool_choice"] = "none";
    return options;
  }

  Json::array_t Messages(const Prompt& prompt,
                         const Dialect& /*dialect*/) const override {
    Json::array_t items;
    for (const Message& message : prompt.messages) {
      if (const auto* turn = std::get_if<AssistantTurn>(&message)) {
        AddAssistantItems(*turn, items);
        continue;
      }
      const auto& user = std::get<UserTurn>(message);
      for (const ToolResult& result : user.results) {
        items.push_back({{"type", "function_call_output"},
                         {"call_id", result.call_id},
                         {"output", result.text}});
      }
      if (!user.text.empty())
        items.push_back({{"role", "user"}, {"content", user.text}});
    }
    return items;
  }

  Assembled Assemble(const std::vector<Json>& events) const override {
    Assembled stream;
    Json::array_t items;
    for (const Json& event : events) {
      const std::string type = TextOf(event, "type");
      if (type == "response.output_item.done") {
        items.push_back(Member(event, "item"));
      } else if (type == "error") {
        const Json& inner = Member(event, "error");
        stream.body["error"] = inner.is_object() ? inner : event;
      } else if (Member(event, "response").is_object() &&
                 (type == "response.completed" || type == "response.failed" ||
                  type == "response.incomplete")) {
        stream = {Member(event, "response"), true};
      }
    }
    if (ListOf(stream.body, "output").empty())
      stream.body["output"] = std::move(items);
    // These only repeat the request, which is recorded already.
    stream.body.erase("instructions");
    stream.body.erase("tools");
    return stream;
  }

  std::optional<Answer> AnswerIn(const Json& body,
                                 const std::string& seed) const override {
    const std::string status = TextOf(body, "status");
    if (status != "completed" && status != "incomplete") return std::nullopt;
    Answer answer = {.turn = {.text = "",
                              .native = ListOf(body, "output"),
                              .api = LlmApi::kResponses}};
    AssistantTurn& turn = answer.turn;
    for (Json& item : turn.native) {
      const std::string type = TextOf(item, "type");
      if (type == "function_call") {
        turn.calls.push_back(
            {EnsureCallId(item, "call_id", seed, turn.calls.size()),
             TextOf(item, "name"), ArgumentsText(Member(item, "arguments"))});
        item["arguments"] = AcceptableArguments(turn.calls.back().arguments);
      }
      if (type != "message") continue;
      turn.text += TextOfParts(ListOf(item, "content"), "output_text");
      for (const Json& part : ListOf(item, "content")) {
        if (TextOf(part, "type") != "refusal") continue;
        answer.end = Answer::End::kRefused;
        turn.text += TextOf(part, "refusal");
      }
    }
    if (status == "incomplete") {
      const bool filtered = TextOf(Member(body, "incomplete_details"),
                                   "reason") == "content_filter";
      answer.end = filtered ? Answer::End::kFiltered : Answer::End::kCutOff;
    }
    return answer;
  }

  Usage UsageIn(const Json& body) const override {
    const Json& counts = Member(body, "usage");
    const Json& input = Member(counts, "input_tokens_details");
    return {.prompt_tokens = CountOf(counts, "input_tokens"),
            .cached_tokens = CountOf(input, "cached_tokens"),
            .cache_write_tokens = CountOf(input, "cache_write_tokens"),
            .completion_tokens = CountOf(counts, "output_tokens"),
            .reasoning_tokens = CountOf(Member(counts, "output_tokens_details"),
                                        "reasoning_tokens")};
  }
};

}  // namespace

const Adapter& ResponsesAdapter() {
  static const Responses kAdapter;
  return kAdapter;
}

}  // namespace agentvault::planner
