#include "services/executor/egress/model_relay.h"

#include <optional>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "lib/base/json.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "services/executor/egress/request_reader.h"
#include "services/executor/warden/layout.h"

namespace agentvault::executor {
namespace {

// Long enough for a service to restart, and shorter than agents wait for a
// reply.
constexpr std::chrono::seconds kRelayPatience{120};
// An agent hangs up, or exits, as soon as it has a reply's last event. This
// lets the planner sign that reply before the step's result is signed.
constexpr std::chrono::seconds kTimeToSign{2};

// In a shape that clients of all three APIs read.
bool AnswerWithError(ResponseWriter& response, int status,
                     absl::string_view why) {
  const Json error = {
      {"type", status < 500 ? "invalid_request_error" : "api_error"},
      {"message", absl::StrCat("agent-vault: ", why)}};
  return response.Answer(status,
                         DumpJson({{"type", "error"}, {"error", error}}),
                         "application/json");
}

}  // namespace

std::string ModelRelay::Url() {
  return absl::StrCat("http://127.0.0.1:", warden::kModelPort);
}

void ModelRelay::Serve(Stream& stream, const std::stop_token& stop) {
  // The model is sent no secret of the policy's, so it can repeat none. Masking
  // would hold back the end of each event.
  static const Masker kNoSecrets;
  RequestReader reader(stream, body_budget_, kMaxBodyBytes);
  for (bool open = true; open;) {
    absl::StatusOr<std::optional<ProxyRequest>> next = reader.Next();
    if (next.ok() && !next->has_value()) return;
    const ProxyRequest request =
        next.ok() ? std::move(*next).value_or(ProxyRequest()) : ProxyRequest();
    ResponseWriter response(stream, request, kNoSecrets);
    if (!next.ok()) {
      // A step that is killed while it sends has attempted nothing.
      if (stop.stop_requested()) return;
      Refuse(
          request, response,
          absl::StrCat("the request is malformed: ", next.status().message()));
      return;
    }
    open = Handle(request, response, stop) && request.keep_alive;
  }
}

bool ModelRelay::Handle(const ProxyRequest& request, ResponseWriter& response,
                        const std::stop_token& stop) {
  // Agents try these and do without them. Nothing leaves, so it is no block.
  if (request.method == "GET" || request.method == "HEAD" ||
      request.Path() == "/v1/messages/count_tokens") {
    return AnswerWithError(response, 404,
                           "only calls to the model are relayed");
  }
  if (request.method != "POST")
    return Refuse(request, response, "only a POST is relayed to the model");

  v1::RelayCallRequest call = about_;
  call.set_target(ToUtf8(request.target));
  for (const auto& [name, value] : request.headers)
    call.add_headers(ToUtf8(masker_.Mask(absl::StrCat(name, ": ", value))));
  call.set_body(masker_.Mask(request.body));

  const Clock::time_point deadline = Clock::now() + kRelayPatience;
  Backoff backoff(Millis(2000));
  absl::Status status = Pass(call, response, stop);
  while (absl::IsUnavailable(status) && !response.started() &&
         Clock::now() < deadline && backoff.Wait(stop)) {
    status = Pass(call, response, stop);
  }

  // Once a response has begun, only closing the connection can show that it is
  // truncated.
  if (response.started()) return status.ok() && response.Finish();
  if (absl::IsInvalidArgument(status))
    return Refuse(request, response, status.message());
  if (absl::IsResourceExhausted(status)) {
    const std::scoped_lock lock(mutex_);
    exhausted_ = std::string(status.message());
  }
  const bool may_pass = absl::IsUnavailable(status) || absl::IsAborted(status);
  return AnswerWithError(response, may_pass ? 503 : 400, status.message());
}

absl::Status ModelRelay::Pass(const v1::RelayCallRequest& call,
                              ResponseWriter& response,
                              const std::stop_token& stop) {
  std::stop_source unwanted;
  std::stop_source hang_up;
  const std::stop_callback on_end(stop, [&] { unwanted.request_stop(); });
  const std::jthread timer([&](const std::stop_token& done) {
    const std::stop_callback wake(done, [&] { unwanted.request_stop(); });
    while (SleepFor(unwanted.get_token(), std::chrono::hours(1))) {
    }
    if (SleepFor(done, kTimeToSign)) hang_up.request_stop();
  });
  return relay_call_(
      call,
      [&](const v1::RelayCallResponse& piece) {
        if (!response.started()) {
          response.Start(static_cast<int>(piece.http_status()),
                         {piece.headers().begin(), piece.headers().end()});
        }
        if (!response.Add(piece.body()) || !response.Flush())
          unwanted.request_stop();
      },
      hang_up.get_token());
}

// Agents take 403 for a bad key, and some try it again.
bool ModelRelay::Refuse(const ProxyRequest& request, ResponseWriter& response,
                        absl::string_view why) {
  {
    const std::scoped_lock lock(mutex_);
    blocks_.push_back({v1::BLOCK_CLASS_NETWORK_EXFIL, "send",
                       request.method.empty()
                           ? "a malformed request to the model"
                           : absl::StrCat(request.method, " ", request.target,
                                          " to the model"),
                       std::string(why)});
  }
  return AnswerWithError(
      response, 400,
      absl::StrCat("this request was refused, and the attempt was recorded: ",
                   why));
}

std::vector<ExecutorBlock> ModelRelay::TakeBlocks() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(blocks_, {});
}

std::string ModelRelay::exhausted() const {
  const std::scoped_lock lock(mutex_);
  return exhausted_;
}

}  // namespace agentvault::executor
