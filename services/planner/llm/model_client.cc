#include "services/planner/llm/model_client.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "lib/base/status.h"

namespace agentvault::planner {
namespace {

// A stream spends a few hundred bytes on each token.
constexpr size_t kMaxStreamBytes = size_t{64} << 20;
constexpr size_t kMaxReplyBytes = size_t{4} << 20;

}  // namespace

absl::StatusOr<HttpResponse> ModelClient::Post(
    const WireRequest& request, const Cancelled& cancelled) const {
  return Post(request.api, {.url = settings_.query,
                            .headers = settings_.Headers(request.api),
                            .body = request.Body(),
                            .cancelled = cancelled});
}

absl::StatusOr<HttpResponse> ModelClient::Forward(
    HttpRequest call, const std::string& query) const {
  call.url = settings_.query;
  if (!query.empty())
    absl::StrAppend(&call.url, call.url.empty() ? "?" : "&", query);
  for (const std::string& own : settings_.Headers(settings_.api)) {
    const std::string name = own.substr(0, own.find(':') + 1);
    if (std::ranges::none_of(call.headers, [&name](const std::string& header) {
          return header.starts_with(name);
        })) {
      call.headers.push_back(own);
    }
  }
  // The agent would keep its own connection open too.
  call.connections = &connections_;
  return Post(settings_.api, std::move(call));
}

// `call.url` has only the query.
absl::StatusOr<HttpResponse> ModelClient::Post(LlmApi api,
                                               HttpRequest call) const {
  call.method = "POST";
  call.url = absl::StrCat(settings_.url, Adapter::For(api).path(), call.url);
  call.timeout = kLongestModelCall;
  call.idle_timeout = settings_.timeout;
  call.keeps_partial_body = true;
  call.max_response_bytes = kMaxStreamBytes;
  absl::StatusOr<HttpResponse> response = transport_(call);
  if (!response.ok()) {
    return absl::Status(response.status().code(),
                        "the model's server did not answer: " +
                            masker_.Mask(response.status().message()));
  }
  // An echo of the key may be spread over several events.
  AssembleStream(api, *response);
  if (response->body.size() > kMaxReplyBytes) {
    return absl::OutOfRangeError(absl::StrCat(
        "the model's reply is longer than ", kMaxReplyBytes >> 20, " MiB"));
  }
  response->body = masker_.Mask(response->body);
  return response;
}

uint64_t ModelClient::OllamaWindow(const Cancelled& cancelled) const {
  const absl::StatusOr<HttpResponse> response = transport_(
      {.url = absl::StrCat(absl::StripSuffix(settings_.url, "/v1"), "/api/ps"),
       .headers = settings_.Headers(LlmApi::kChat),
       .cancelled = cancelled});
  if (!response.ok()) return 0;
  const Json loaded = ParseJson(response->body).value_or(nullptr);
  for (const Json& model : ListOf(loaded, "models")) {
    const std::string name = TextOf(model, "name");
    if (absl::EqualsIgnoreCase(name, settings_.model) ||
        absl::EqualsIgnoreCase(name, settings_.model + ":latest")) {
      return CountOf(model, "context_length");
    }
  }
  return 0;
}

void ModelClient::PauseFor(Millis wait, const std::string& reason) {
  const std::scoped_lock lock(mutex_);
  paused_until_ = std::max(paused_until_, Clock::now() + wait);
  pause_reason_ = reason;
}

absl::StatusOr<ModelClient::Place> ModelClient::AwaitPlace(
    const Cancelled& cancelled, Millis patience, bool for_agent) {
  const uint64_t places =
      for_agent ? settings_.agents_concurrency : settings_.concurrency;
  std::unique_lock lock(mutex_);
  const auto place = line_.emplace(line_.end());
  const Clock::time_point deadline = Clock::now() + patience;
  absl::Status status;
  while (status.ok()) {
    const Clock::duration pause = paused_until_ - Clock::now();
    if (pause <= Millis(0) &&
        std::cmp_less(std::distance(line_.begin(), place), places)) {
      return Place(this, [place](ModelClient* client) {
        const std::scoped_lock leave(client->mutex_);
        client->line_.erase(place);
        client->moved_.notify_all();
      });
    }
    if (cancelled()) status = absl::CancelledError("the call was cancelled");
    if (pause > std::chrono::seconds(30)) status = Unavailable(pause_reason_);
    if (Clock::now() > deadline) {
      status =
          absl::ResourceExhaustedError("the model is answering other tasks");
    }
    moved_.wait_for(lock, Millis(50));
  }
  line_.erase(place);
  return status;
}

}  // namespace agentvault::planner
