#include "services/planner/llm/chat_client.h"

#include <algorithm>
#include <thread>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "lib/base/status.h"

namespace agentvault::planner {

uint64_t ChatClient::reply_tokens() const {
  return std::min<uint64_t>(settings_.context_tokens / 4, 16384);
}

Json ChatClient::Options(Json tools) const {
  // OpenAI's reasoning models refuse the old name; Ollama ignores the new one.
  const bool openai =
      absl::StartsWith(settings_.url, "https://api.openai.com/");
  Json options = {
      {"model", settings_.model},
      {openai ? "max_completion_tokens" : "max_tokens", reply_tokens()}};
  if (!tools.is_null()) options["tools"] = std::move(tools);
  return options;
}

absl::StatusOr<HttpResponse> ChatClient::Post(
    const Json& request, const Cancelled& cancelled) const {
  HttpRequest post{.method = "POST",
                   .url = settings_.url,
                   .body = DumpJson(request),
                   .timeout = settings_.timeout,
                   .max_response_bytes = size_t{4} << 20,
                   .cancelled = cancelled};
  if (!settings_.key.empty()) {
    post.headers.push_back("Authorization: Bearer " + settings_.key);
  }
  absl::StatusOr<HttpResponse> response = transport_(post);
  if (!response.ok()) {
    return absl::Status(response.status().code(),
                        "the model's server did not answer: " +
                            masker_.Mask(response.status().message()));
  }
  response->body = masker_.Mask(response->body);
  return response;
}

void ChatClient::PauseFor(Millis wait, const std::string& reason) {
  const std::scoped_lock lock(mutex_);
  paused_until_ = std::max(paused_until_, Clock::now() + wait);
  pause_reason_ = reason;
}

absl::Status ChatClient::AwaitTurn(const Cancelled& cancelled) const {
  while (!cancelled()) {
    {
      const std::scoped_lock lock(mutex_);
      const Clock::duration left = paused_until_ - Clock::now();
      if (left <= Millis(0)) return absl::OkStatus();
      if (left > std::chrono::seconds(30)) return Unavailable(pause_reason_);
    }
    std::this_thread::sleep_for(Millis(50));
  }
  return absl::CancelledError("the call was cancelled");
}

}  // namespace agentvault::planner
