// Reads what OpenAI-compatible servers send, as they really send it.

#ifndef SERVICES_PLANNER_LLM_CHAT_REPLY_H_
#define SERVICES_PLANNER_LLM_CHAT_REPLY_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "lib/base/json.h"
#include "lib/base/time.h"
#include "lib/net/http_client.h"

namespace agentvault::planner {

struct ChatReply {
  enum class Kind : uint8_t {
    kAnswer,
    kTryLater,
    kContextTooLong,
    kRefused,  // Sending it again would not help.
  };

  Kind kind = Kind::kAnswer;
  // Unless it is an answer: what the server said.
  std::string complaint;
  std::optional<Millis> retry_after;
  // For an answer: `choices[0]`.
  Json choice;
  // The model wrote nothing at all, which is how LM Studio can meet a prompt
  // that does not fit.
  bool blank = false;
  uint64_t prompt_tokens = 0;
  uint64_t completion_tokens = 0;
};

ChatReply ReadChatReply(const HttpResponse& response);

absl::string_view WithoutThinking(absl::string_view content);

// The JSON object among a model's prose, fences or tags, past its thinking.
// Null if there is none.
Json ObjectInText(absl::string_view content);

// The text of an answer, whether it is a string or a list of parts.
std::string ContentOf(const Json& choice);

struct FunctionCall {
  std::string name;
  Json arguments;  // An object.
};

// The answer's first tool call, or one that the model wrote out as text. The
// model's thinking is passed over. An error is worded for the model.
absl::StatusOr<FunctionCall> ExtractCall(const Json& choice);

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_LLM_CHAT_REPLY_H_
