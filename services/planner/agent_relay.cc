#include "services/planner/agent_relay.h"

#include <string>
#include <utility>

#include "lib/base/regex.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "services/planner/llm/charges.h"
#include "services/planner/relay/agents_request.h"

namespace agentvault::planner {
namespace {

// No tokenizer gets an agent's request into fewer tokens than this gives.
constexpr uint64_t kMostBytesPerToken = 8;

struct AdmittedCall {
  std::string request_id;
  CallsUnderWay::Hold hold;
};

// Nothing if it must wait for the task's other calls.
absl::StatusOr<std::optional<AdmittedCall>> TryToAdmit(
    const v1::RelayCallRequest& call, const AgentsRequest& request,
    TaskCache& tasks, ModelCalls& calls) {
  const std::optional<LlmPrices>& prices = calls.client().settings().prices;
  const uint64_t fewest = request.body.size() / kMostBytesPerToken;
  std::optional<AdmittedCall> admitted;
  RETURN_IF_ERROR(tasks.With(call.task_id(), [&](CachedTask& task) {
    const Trail& trail = task.reader.trail();
    const StepRecords* step = trail.FindStep(call.intent());
    if (step == nullptr || !trail.RunsAgent(*step))
      return Precondition("that step runs no coding agent");
    const absl::StatusOr<bool> may_start = task.under_way.Admits(
        trail, CostOfUsage({.prompt_tokens = fewest, .cached_tokens = fewest},
                           prices));
    if (!may_start.value_or(false)) return may_start.status();

    Draft draft(call.task_id(), {call.intent()});
    RETURN_IF_ERROR(
        task.calls.requests.Write(task.reader, request.pieces, draft));
    v1::ModelRequest& record = *draft.commit().mutable_model_request();
    record.set_api(ToRecorded(request.pieces.api));
    record.set_purpose(v1::ModelRequest::PURPOSE_RELAY);
    ASSIGN_OR_RETURN(const std::string id, calls.Append(std::move(draft)));
    task.calls.requests.Recorded(id);
    admitted = {
        id, task.under_way.Add(id, CostOfUsage(request.worst_case, prices))};
    return absl::OkStatus();
  }));
  return admitted;
}

// Passes a response on as it arrives, without the key.
class ResponseStream {
 public:
  ResponseStream(const Masker& masker, const SendPiece& send)
      : masker_(masker), send_(send) {}

  void Start(const HttpResponse& head) {
    static const LazyRE2 kForwarded = {
        "content-type|retry-after(-ms)?|x-should-retry|(x-)?request-id|"
        "(anthropic|x)-ratelimit-[a-z-]+|x-codex-[a-z-]+|x-reasoning-included"};
    v1::RelayCallResponse piece;
    piece.set_http_status(head.status);
    for (const auto& [name, value] : head.headers) {
      if (RE2::FullMatch(name, *kForwarded))
        (*piece.mutable_headers())[name] = OneLine(masker_.Mask(value), 8192);
    }
    send_(piece);
  }

  // A key has no line break, so whole lines need not wait for what follows.
  void Add(absl::string_view bytes) {
    const size_t end = bytes.find_last_of("\r\n") + 1;
    absl::StrAppend(&held_, bytes.substr(0, end));
    if (end > 0) Flush();
    absl::StrAppend(&held_, bytes.substr(end));
  }

  void Flush() {
    if (held_.empty()) return;
    v1::RelayCallResponse piece;
    piece.set_body(masker_.Mask(std::exchange(held_, {})));
    send_(piece);
  }

 private:
  const Masker& masker_;
  const SendPiece& send_;
  std::string held_;
};

}  // namespace

absl::Status RelayAgentsCall(const v1::RelayCallRequest& call, TaskCache& tasks,
                             ModelCalls& calls, RequestMasker& credentials,
                             const SendPiece& send,
                             const Cancelled& cancelled) {
  ModelClient& client = calls.client();
  if (!client.configured()) return Precondition("no model is configured");
  ASSIGN_OR_RETURN(AgentsRequest request,
                   AgentsRequest::Read(call, client, credentials));
  ModelClient::Place place;
  std::optional<AdmittedCall> admitted;
  for (Millis wait(1);; wait = std::min(2 * wait, Millis(200))) {
    ASSIGN_OR_RETURN(place, client.AwaitPlace(cancelled, kLongestModelCall,
                                              /*for_agent=*/true));
    if (cancelled()) return absl::CancelledError("the call was cancelled");
    ASSIGN_OR_RETURN(admitted, TryToAdmit(call, request, tasks, calls));
    if (admitted) break;
    place.reset();
    SleepFor({}, wait);
  }

  ResponseStream stream(client.masker(), send);
  const Clock::time_point start = Clock::now();
  const absl::StatusOr<HttpResponse> response = client.Forward(
      {.url = "",
       .headers = std::move(request.headers),
       .body = std::move(request.body),
       .cancelled = cancelled,
       .on_head = std::bind_front(&ResponseStream::Start, &stream),
       .on_body = std::bind_front(&ResponseStream::Add, &stream)},
      request.query);
  place.reset();
  const bool is_whole = response.ok() && response->cut_off.empty();
  // Half of a line could end in half of the key.
  if (is_whole) stream.Flush();
  RETURN_IF_ERROR(calls.RecordRelayed(call.task_id(), admitted->request_id,
                                      response, start, request.worst_case));
  if (is_whole) return absl::OkStatus();
  return absl::AbortedError(response.ok() ? response->cut_off
                                          : response.status().message());
}

}  // namespace agentvault::planner
