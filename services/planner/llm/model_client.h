#ifndef SERVICES_PLANNER_LLM_MODEL_CLIENT_H_
#define SERVICES_PLANNER_LLM_MODEL_CLIENT_H_

#include <condition_variable>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <variant>

#include "absl/status/statusor.h"
#include "lib/base/masker.h"
#include "lib/config/settings.h"
#include "lib/net/http_client.h"
#include "services/planner/llm/wire_request.h"

namespace agentvault::planner {

// Says whether the caller has given up.
using Cancelled = std::function<bool()>;

// Talks to the model's server, for all tasks. Thread-safe.
class ModelClient {
 public:
  using Transport =
      std::function<absl::StatusOr<HttpResponse>(const HttpRequest&)>;

  explicit ModelClient(LlmSettings settings, Transport transport = Fetch)
      : settings_(std::move(settings)),
        transport_(std::move(transport)),
        masker_({settings_.key}) {}

  const LlmSettings& settings() const { return settings_; }
  bool configured() const { return !settings_.url.empty(); }

  // Finds the key, should some text hold it.
  const Masker& masker() const { return masker_; }

  // The response comes back assembled, and it and any error are masked.
  absl::StatusOr<HttpResponse> Post(const WireRequest& request,
                                    const Cancelled& cancelled) const;

  // The same for a coding agent's call. `call` has its body, the agent's
  // headers and the callbacks, which see the response unmasked.
  absl::StatusOr<HttpResponse> Forward(HttpRequest call,
                                       const std::string& query) const;

  // Asks Ollama for the window that it loaded the model with. 0 if it does not
  // say.
  uint64_t OllamaWindow(const Cancelled& cancelled) const;

  // Makes every task hold off, as the server asked one of them to.
  void PauseFor(Millis wait, const std::string& reason);
  // Holds one of the places at the model until it is destroyed.
  using Place = std::shared_ptr<void>;
  // Waits in line, and sits out a short pause. Unavailable, with the reason,
  // for a long one; ResourceExhausted once `patience` is over.
  absl::StatusOr<Place> AwaitPlace(const Cancelled& cancelled, Millis patience,
                                   bool for_agent = false);

 private:
  absl::StatusOr<HttpResponse> Post(LlmApi api, HttpRequest call) const;

  const LlmSettings settings_;
  const Transport transport_;
  const Masker masker_;
  mutable HttpConnections connections_;

  std::mutex mutex_;
  std::condition_variable moved_;
  // The first few have their place.
  std::list<std::monostate> line_;
  Clock::time_point paused_until_;
  std::string pause_reason_;
};

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_LLM_MODEL_CLIENT_H_
