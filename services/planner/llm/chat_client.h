#ifndef SERVICES_PLANNER_LLM_CHAT_CLIENT_H_
#define SERVICES_PLANNER_LLM_CHAT_CLIENT_H_

#include <condition_variable>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <variant>

#include "absl/status/statusor.h"
#include "lib/base/json.h"
#include "lib/base/masker.h"
#include "lib/config/settings.h"
#include "lib/net/http_client.h"
#include "services/planner/llm/dialect.h"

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
        masker_({settings_.key}),
        dialect_(settings_) {}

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
  // Holds one of the places at the model until it is destroyed.
  using Turn = std::shared_ptr<void>;
  // Waits in line, and sits out a short pause. Unavailable, with the reason,
  // for a long one; ResourceExhausted once `patience` is over.
  absl::StatusOr<Turn> AwaitTurn(const Cancelled& cancelled, Millis patience);

  uint64_t CostMicros(uint64_t prompt_tokens, uint64_t completion_tokens) const;
  Dialect& dialect() { return dialect_; }

 private:
  const LlmSettings settings_;
  const Transport transport_;
  const Masker masker_;

  Dialect dialect_;

  std::mutex mutex_;
  std::condition_variable moved_;
  // The first few have their turn.
  std::list<std::monostate> line_;
  Clock::time_point paused_until_;
  std::string pause_reason_;
};

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_LLM_CHAT_CLIENT_H_
