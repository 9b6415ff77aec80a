#include "services/planner/llm/chat_reply.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/time/clock.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "re2/re2.h"

namespace agentvault::planner {
namespace {

std::string ComplaintOf(const Json& body, const std::string& raw) {
  for (const std::string& text :
       {TextOf(Member(body, "error"), "message"), TextOf(body, "error"),
        TextOf(body, "message")}) {
    if (!text.empty()) return text;
  }
  return raw;
}

std::optional<Millis> RetryAfter(const HttpResponse& response) {
  const std::string header = response.Header("retry-after");
  double number = 0;
  absl::Time date;
  absl::Duration wait;
  if (absl::SimpleAtod(response.Header("retry-after-ms"), &number)) {
    wait = absl::Milliseconds(number);
  } else if (absl::SimpleAtod(header, &number)) {
    wait = absl::Seconds(number);
  } else if (absl::ParseTime("%a, %d %b %Y %H:%M:%S GMT", header, &date,
                             nullptr)) {
    wait = date - absl::Now();
  } else {
    return std::nullopt;
  }
  return absl::ToChronoMilliseconds(
      std::clamp(wait, absl::ZeroDuration(), absl::Minutes(10)));
}

ChatReply::Kind KindOfError(const HttpResponse& response) {
  static const LazyRE2 kTooLong = {
      "(?i)context_length_exceeded|exceed_context_size|maximum context length|"
      "(greater|longer) than the context length|context size has been "
      "exceeded"};
  static const LazyRE2 kOutOfMoney = {
      "insufficient_quota|credit_balance_exhausted|"
      "(spend|usage)_limit_exceeded"};
  const int status = response.status;
  if (RE2::PartialMatch(response.body, *kTooLong)) {
    return ChatReply::Kind::kContextTooLong;
  }
  const bool passing =
      status == 408 || status == 409 || status == 429 || status >= 500;
  return passing && !RE2::PartialMatch(response.body, *kOutOfMoney) &&
                 response.Header("x-should-retry") != "false"
             ? ChatReply::Kind::kTryLater
             : ChatReply::Kind::kRefused;
}

// A call written as {"name": ..., "arguments": ...}.
Json CallInText(absl::string_view content) {
  const Json call = ObjectInText(content);
  const Json& wrapped = Member(call, "function");
  return wrapped.is_object() ? wrapped : call;
}

Json CallIn(const Json& choice) {
  const Json& message = Member(choice, "message");
  const Json& calls = Member(message, "tool_calls");
  if (calls.is_array() && !calls.empty() && calls[0].contains("function"))
    return Member(calls[0], "function");
  const Json& older = Member(message, "function_call");
  return older.is_object() ? older : CallInText(ContentOf(choice));
}

}  // namespace

absl::string_view WithoutThinking(absl::string_view content) {
  constexpr absl::string_view kEnd = "</think>";
  if (const size_t end = content.rfind(kEnd); end != std::string::npos) {
    content.remove_prefix(end + kEnd.size());
  }
  return content.substr(0, content.find("<think>"));
}

Json ObjectInText(absl::string_view content) {
  content = WithoutThinking(content);
  // Prose around it may hold braces too, so the nearest few are all tried.
  constexpr int kTries = 8;
  size_t open = content.find('{');
  for (int i = 0; i < kTries && open != std::string::npos; ++i) {
    size_t close = content.rfind('}');
    for (int j = 0; j < kTries && close != std::string::npos && close > open;
         ++j) {
      const absl::StatusOr<Json> object =
          ParseJson(content.substr(open, close - open + 1));
      if (object.ok()) return *object;
      close = content.rfind('}', close - 1);
    }
    open = content.find('{', open + 1);
  }
  return nullptr;
}

std::string ContentOf(const Json& choice) {
  const Json& content = Member(Member(choice, "message"), "content");
  if (!content.is_array())
    return content.is_string() ? content.get<std::string>() : "";
  std::string text;
  for (const Json& part : content) {
    if (TextOf(part, "type") == "text") text += TextOf(part, "text");
  }
  return text;
}

ChatReply ReadChatReply(const HttpResponse& response) {
  const Json body = ParseJson(ToUtf8(response.body)).value_or(nullptr);
  ChatReply reply;
  reply.prompt_tokens = std::min<uint64_t>(
      CountOf(Member(body, "usage"), "prompt_tokens"), INT32_MAX);
  reply.completion_tokens = std::min<uint64_t>(
      CountOf(Member(body, "usage"), "completion_tokens"), INT32_MAX);
  // Some servers send their errors with status 200.
  const Json& choices = Member(body, "choices");
  if (response.status == 200 && choices.is_array() && !choices.empty()) {
    reply.choice = choices[0];
    reply.blank = reply.completion_tokens == 0 &&
                  TextOf(reply.choice, "finish_reason") == "stop" &&
                  ContentOf(reply.choice).empty() &&
                  CallIn(reply.choice).is_null();
    return reply;
  }
  reply.kind = KindOfError(response);
  reply.retry_after = RetryAfter(response);
  reply.complaint =
      absl::StrCat("the model's server answered HTTP ", response.status,
                   response.status == 200 ? " with no choices" : "", ": ",
                   OneLine(ComplaintOf(body, response.body)));
  return reply;
}

absl::StatusOr<FunctionCall> ExtractCall(const Json& choice) {
  if (TextOf(choice, "finish_reason") == "length") {
    return Invalid("the reply was cut off; make it shorter");
  }
  if (TextOf(choice, "finish_reason") == "content_filter") {
    return Invalid("the provider's content filter stopped the reply");
  }
  if (const std::string refusal = TextOf(Member(choice, "message"), "refusal");
      !refusal.empty()) {
    return Invalid("the model refused: ", OneLine(refusal));
  }
  const Json function = CallIn(choice);
  FunctionCall call{TextOf(function, "name"), Member(function, "arguments")};
  if (call.name.empty()) return Invalid("the reply called no tool");
  if (call.arguments.is_null()) call.arguments = Member(function, "parameters");
  if (call.arguments.is_string()) {
    const auto text = call.arguments.get<std::string>();
    const absl::StatusOr<Json> parsed =
        absl::StripAsciiWhitespace(text).empty() ? Json() : ParseJson(text);
    RETURN_IF_ERROR(Annotate(parsed.status(), "the tool's arguments"));
    call.arguments = *parsed;
  }
  if (call.arguments.is_null()) call.arguments = Json::object();
  if (!call.arguments.is_object()) {
    return Invalid("the tool's arguments must be a JSON object");
  }
  return call;
}

}  // namespace agentvault::planner
