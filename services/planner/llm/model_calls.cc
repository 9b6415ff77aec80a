#include "services/planner/llm/model_calls.h"

#include <chrono>
#include <map>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "lib/base/json.h"
#include "lib/base/log.h"
#include "lib/base/status.h"
#include "lib/base/time.h"
#include "lib/config/credentials.h"
#include "lib/metrics/metrics.h"
#include "lib/net/http_client.h"
#include "lib/record/commit.h"
#include "lib/task/task_reader.h"

namespace agentvault::planner {
namespace {

constexpr Metric kModelSeconds = {"model_seconds",
                                  "Time taken by a model call."};
constexpr Metric kTokens = {"model_tokens_total", "Tokens charged, by kind."};

constexpr Metric kCost = {"model_cost_dollars_total", "What the tokens cost."};

ChatReply Interpret(const absl::StatusOr<HttpResponse>& response) {
  if (response.ok()) return ReadChatReply(*response);
  ChatReply reply;
  reply.kind = absl::IsOutOfRange(response.status())
                   ? ChatReply::Kind::kRefused
                   : ChatReply::Kind::kTryLater;
  reply.complaint = std::string(response.status().message());
  return reply;
}

// Every answer is charged, whether or not it can be used.
void Charge(const ChatReply& reply, size_t sent_bytes, Clock::duration took,
            v1::ModelReply& record) {
  record.set_prompt_tokens(reply.prompt_tokens);
  record.set_completion_tokens(reply.completion_tokens);
  record.set_context_too_long(reply.kind == ChatReply::Kind::kContextTooLong ||
                              reply.blank);
  if (reply.kind != ChatReply::Kind::kAnswer) return;
  record.set_duration_ms(std::chrono::ceil<Millis>(took).count());
  // No tokenizer gets eight bytes into a token, and no context is under 1,000.
  record.set_prompt_cut(reply.prompt_tokens >= 1000 &&
                        reply.prompt_tokens * 8 < sent_bytes);
  if (reply.prompt_tokens + reply.completion_tokens > 0) return;
  record.set_estimated(true);
  record.set_prompt_tokens(sent_bytes / 3);
  record.set_completion_tokens(DumpJson(reply.choice).size() / 3);
}

}  // namespace

ModelCalls::ModelCalls(LedgerApi& ledger, KeyFile key, ChatClient& chat)
    : ledger_(ledger), key_(std::move(key)), chat_(chat) {
  Declare(kModelSeconds);
  for (const char* kind : {"prompt", "completion"})
    Count(kTokens, {{"kind", kind}}, 0);
  Count(kCost, {}, 0);
}

absl::StatusOr<RecordedCall> ModelCalls::Make(TaskReader& task,
                                              const std::string& cause,
                                              const Json& request,
                                              const Cancelled& cancelled) {
  // A step's own agent has nobody to call again for it, and runs its own tools.
  const bool relayed = task.trail().FindStep(cause) != nullptr;
  ASSIGN_OR_RETURN(
      const ChatClient::Turn turn,
      chat_.AwaitTurn(cancelled, relayed ? std::chrono::hours(24)
                                         : std::chrono::minutes(1)));
  Json fitted = chat_.dialect().Fit(request, relayed);
  // Each round changes one of a few things for good, so it ends.
  while (true) {
    ASSIGN_OR_RETURN(RecordedCall call, Send(task, cause, fitted, cancelled));
    if (call.reply.kind == ChatReply::Kind::kAnswer) return call;
    chat_.dialect().LearnFrom(call.response);
    Json refitted = chat_.dialect().Fit(request, relayed);
    if (refitted == fitted) return call;
    fitted = std::move(refitted);
  }
}

absl::StatusOr<RecordedCall> ModelCalls::Send(TaskReader& task,
                                              const std::string& cause,
                                              const Json& request,
                                              const Cancelled& cancelled) {
  ASSIGN_OR_RETURN(Json masked,
                   ParseJson(chat_.masker().Mask(DumpJson(request))));
  MaskCredentialsIn(masked);
  ASSIGN_OR_RETURN(const std::string intent,
                   RecordRequest(task, cause, masked));

  const Clock::time_point start = Clock::now();
  const absl::StatusOr<HttpResponse> response = chat_.Post(masked, cancelled);
  const ChatReply reply = Interpret(response);
  ObserveSince(kModelSeconds, start);
  if (reply.kind != ChatReply::Kind::kAnswer) {
    LogWarning(reply.complaint, {{"task_id", task.task_id()}});
  }
  if (reply.kind == ChatReply::Kind::kTryLater && reply.retry_after) {
    chat_.PauseFor(*reply.retry_after, reply.complaint);
  }

  Draft draft(task.task_id(), {intent});
  v1::ModelReply& record = *draft.commit().mutable_model_reply();
  record.set_http_status(response.ok() ? response->status : 0);
  *record.mutable_body() =
      draft.AddBlob(response.ok() ? response->body : reply.complaint);
  Charge(reply, DumpJson(masked).size(), Clock::now() - start, record);
  record.set_cost_micros(
      chat_.CostMicros(record.prompt_tokens(), record.completion_tokens()));
  Count(kTokens, {{"kind", "prompt"}},
        static_cast<double>(record.prompt_tokens()));
  Count(kTokens, {{"kind", "completion"}},
        static_cast<double>(record.completion_tokens()));
  Count(kCost, {}, static_cast<double>(record.cost_micros()) / 1e6);
  const bool prompt_cut = record.prompt_cut();
  ASSIGN_OR_RETURN(const std::string id, Append(std::move(draft)));
  return RecordedCall{id, reply, response.value_or(HttpResponse()), prompt_cut};
}

absl::StatusOr<std::string> ModelCalls::RecordRequest(TaskReader& task,
                                                      const std::string& cause,
                                                      const Json& request) {
  // A message is stored once: the request before holds all but the newest.
  std::map<std::string, v1::BlobRef> stored;
  for (const Record& record : std::views::reverse(task.trail().records())) {
    if (!record.commit.has_model_request()) continue;
    const std::vector<v1::BlobRef> blobs = BlobsOf(record.commit);
    task.ReadAhead(blobs);
    for (const v1::BlobRef& blob : blobs) {
      ASSIGN_OR_RETURN(const std::string content, task.Blob(blob));
      stored[content] = blob;
    }
    break;
  }

  Draft draft(task.task_id(), {cause});
  const auto store = [&](const Json& value) {
    const auto [place, is_new] = stored.try_emplace(DumpJson(value));
    if (is_new) place->second = draft.AddBlob(place->first);
    return place->second;
  };
  v1::ModelRequest& record = *draft.commit().mutable_model_request();
  Json options = request;
  options.erase("messages");
  *record.mutable_options() = store(options);
  for (const Json& message : Member(request, "messages")) {
    *record.add_messages() = store(message);
  }
  return Append(std::move(draft));
}

// Outlasts a restart of the ledger, so that a reply that was paid for is kept.
absl::StatusOr<std::string> ModelCalls::Append(Draft draft) {
  const v1::AppendRequest request = std::move(draft).Sign(key_.Current());
  const Clock::time_point deadline = Clock::now() + std::chrono::seconds(5);
  Backoff backoff(Millis(500));
  while (true) {
    const absl::StatusOr<v1::AppendResponse> appended = ledger_.Append(request);
    if (appended.ok()) return appended->id();
    if (!IsTransient(appended.status()) || Clock::now() > deadline) {
      return appended.status();
    }
    backoff.Wait({});
  }
}

}  // namespace agentvault::planner
