#ifndef SERVICES_PLANNER_LLM_CHAT_CLIENT_H_
#define SERVICES_PLANNER_LLM_CHAT_CLIENT_H_

#include <functional>
#include <mutex>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "lib/base/json.h"
#include "lib/base/masker.h"
#include "lib/config/settings.h"
#include "lib/net/http_client.h"

namespace agentvault::planner {

// Says whether the caller has given up.
using Cancelled = std::function<bool()>;

// Posts chat completions. It alone sees the key. Thread-safe.
class ChatClient {
 public:
  using Transport =
      std::function<absl::StatusOr<HttpResponse>(const HttpRequest&)>;

  explicit ChatClient(LlmSettings settings, Transport transport = Fetch)
      : settings_(std::move(settings)),
        transport_(std::move(transport)),
        masker_({settings_.key}) {}

  bool configured() const { return !settings_.url.empty(); }

  uint64_t reply_tokens() const;
  // About how long a request may be. Code runs to three bytes a token.
  size_t prompt_bytes() const {
    return (settings_.context_tokens - reply_tokens()) * 3;
  }

  // A request's members other than `messages`. `tools` may be null.
  Json Options(Json tools) const;

  // Finds the key, should some text hold it.
  const Masker& masker() const { return masker_; }

  // The response and any error come back masked.
  absl::StatusOr<HttpResponse> Post(const Json& request,
                                    const Cancelled& cancelled) const;

  // Makes every task hold off, as the server asked one of them to.
  void PauseFor(Millis wait, const std::string& reason);
  // Sits out a short pause. Unavailable, with the reason, for a long one.
  absl::Status AwaitTurn(const Cancelled& cancelled) const;

 private:
  const LlmSettings settings_;
  const Transport transport_;
  const Masker masker_;

  mutable std::mutex mutex_;
  Clock::time_point paused_until_;
  std::string pause_reason_;
};

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_LLM_CHAT_CLIENT_H_
