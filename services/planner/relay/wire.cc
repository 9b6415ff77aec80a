#include "services/planner/relay/wire.h"

#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "lib/base/json.h"
#include "lib/base/status.h"

namespace agentvault::planner {
namespace {

constexpr size_t kMaxMessages = 2000;

Json Pick(const Json& object, std::initializer_list<const char*> names) {
  Json kept = Json::object();
  for (const char* name : names) {
    if (!Member(object, name).is_null()) kept[name] = object[name];
  }
  return kept;
}

absl::StatusOr<Json> KeepText(const Json& message) {
  Json kept = Pick(message, {"role", "name", "tool_calls", "tool_call_id"});
  const Json& content = Member(message, "content");
  if (!content.is_structured()) {
    kept["content"] = TextOf(message, "content");
    return kept;
  }
  for (const Json& part : content) {
    // A provider fetches an image's URL, which would be a way out.
    if (TextOf(part, "type") != "text") {
      return Invalid("a message may hold only text");
    }
    kept["content"].push_back(Pick(part, {"type", "text"}));
  }
  return kept;
}

}  // namespace

absl::StatusOr<Json> KeepHarmless(const Json& request) {
  const Json& messages = Member(request, "messages");
  if (!messages.is_array() || messages.empty() ||
      messages.size() > kMaxMessages) {
    return Invalid("messages: expected a list of 1 to ", kMaxMessages);
  }
  Json kept = Pick(request,
                   {"tool_choice", "parallel_tool_calls", "response_format",
                    "temperature", "top_p", "stop", "seed", "frequency_penalty",
                    "presence_penalty", "reasoning_effort"});
  for (const Json& message : messages) {
    ASSIGN_OR_RETURN(Json text, KeepText(message));
    kept["messages"].push_back(std::move(text));
  }
  for (const Json& tool : Member(request, "tools")) {
    if (TextOf(tool, "type") != "function") {
      return Invalid(
          "tools: only functions may be offered, and no tool that the provider "
          "runs");
    }
    kept["tools"].push_back(Pick(tool, {"type", "function"}));
  }
  return kept;
}

std::string AsEventStream(Json completion) {
  completion["object"] = "chat.completion.chunk";
  for (Json& choice : completion["choices"]) {
    if (!Member(choice, "message").is_object()) continue;
    choice["delta"] = std::move(choice["message"]);
    choice.erase("message");
    if (!Member(choice["delta"], "tool_calls").is_array()) continue;
    int index = 0;
    for (Json& call : choice["delta"]["tool_calls"]) {
      if (call.is_object()) call["index"] = index++;
    }
  }
  return absl::StrCat("data: ", DumpJson(completion), "\n\ndata: [DONE]\n\n");
}

}  // namespace agentvault::planner
