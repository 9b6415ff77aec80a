#include "services/planner/llm/model_calls.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "lib/base/log.h"
#include "lib/base/status.h"
#include "lib/base/time.h"
#include "lib/metrics/metrics.h"
#include "services/planner/llm/charges.h"

namespace agentvault::planner {
namespace {

constexpr Metric kModelSeconds = {"model_seconds",
                                  "Time taken by a model call."};

constexpr uint64_t kSmallestWindow = 1024;
constexpr uint64_t kLongestReplyTokens = 128'000;
// That of a fast model.
constexpr Millis kTimeForAToken{5};

uint64_t CapFor(const Question& question, const Dialect& dialect,
                const LlmSettings& settings) {
  const Window& window = question.window;
  uint64_t cap = window.reply_tokens;
  // Some servers refuse a cap that does not fit beside the prompt.
  const uint64_t most = window.prompt_tokens() + window.reply_tokens;
  const uint64_t room = most - std::min(most, question.PromptTokens());
  if (!question.is_relayed()) cap = std::clamp(room, cap / 4, cap);
  const uint64_t wanted =
      settings.max_output_tokens > 0
          ? settings.max_output_tokens
          : (dialect.needs_long_replies ? window.reply_tokens * 4 : 0);
  cap = std::max(cap, std::min(wanted, room * 9 / 10));
  if (settings.max_output_tokens == 0) cap = std::min(cap, kLongestReplyTokens);
  return std::min(cap, dialect.largest_cap);
}

// A task that was moved to Responses stays there, with its reasoning.
Dialect FirstDialect(const LlmSettings& settings, const Trail& trail) {
  Dialect dialect = Dialect::Of(settings);
  if (dialect.api == LlmApi::kChat && !settings.api_is_set &&
      std::ranges::any_of(trail.records(), [](const Record& record) {
        return record.commit.model_request().api() == v1::MODEL_API_RESPONSES;
      })) {
    dialect.api = LlmApi::kResponses;
  }
  return dialect;
}

// Adds to a reply that has been read what follows from its request.
void AddRequest(const std::string& options, uint64_t window_tokens,
                RecordedReply& call) {
  const Json parsed = ParseJson(options).value_or(nullptr);
  call.model = TextOf(parsed, "model");
  call.had_tools = parsed.contains("tools");
  call.window_tokens = window_tokens;
  // llama.cpp's Responses API calls a reply that reached the cap complete.
  const uint64_t cap = CountOf(parsed, "max_output_tokens");
  if (cap > 0 && call.reply.usage.completion_tokens >= cap)
    call.reply.answer.end = Answer::End::kCutOff;
}

// Whatever the model wrote is charged, whether or not it can be used. Returns
// false if the server's counts were enough.
bool EstimateUsage(uint64_t prompt_tokens, RecordedReply& call) {
  Usage& usage = call.reply.usage;
  if (!call.reply.was_cut && usage.prompt_tokens + usage.completion_tokens > 0)
    return false;
  if (usage.prompt_tokens == 0) usage.prompt_tokens = prompt_tokens;
  usage.completion_tokens = std::max<uint64_t>(
      usage.completion_tokens, call.body.size() / kBytesPerToken);
  return true;
}

Reply NoResponse(const absl::Status& status) {
  Reply reply;
  reply.kind = absl::IsOutOfRange(status) ? Reply::Kind::kRefused
                                          : Reply::Kind::kTryLater;
  reply.complaint = std::string(status.message());
  return reply;
}

}  // namespace

absl::StatusOr<RecordedReply> ReadRecordedReply(TaskReader& task,
                                                const Record& record) {
  const std::string& request_id = record.commit.parents(0);
  const v1::ModelRequest& request =
      task.trail().Find(request_id)->commit.model_request();
  RecordedReply call;
  call.commit = record.id;
  call.record = record.commit.model_reply();
  ASSIGN_OR_RETURN(call.body, task.Blob(call.record.body()));
  call.reply = ReadReply(FromRecorded(request.api()),
                         {.status = static_cast<int>(call.record.http_status()),
                          .body = call.body},
                         request_id);
  if (call.record.context_too_long())
    call.reply.kind = Reply::Kind::kContextTooLong;
  ASSIGN_OR_RETURN(const std::string options, task.Blob(request.options()));
  AddRequest(options, request.window_tokens(), call);
  return call;
}

ModelCalls::ModelCalls(LedgerApi& ledger, KeyFile key, ModelClient& client)
    : ledger_(ledger), key_(std::move(key)), client_(client) {
  Declare(kModelSeconds);
  DeclareCharges();
}

absl::StatusOr<RecordedReply> ModelCalls::Ask(TaskReader& task,
                                              CallState& state,
                                              const Question& question,
                                              const Cancelled& cancelled) {
  const LlmSettings& settings = client_.settings();
  // A step's own agent has nobody to call again for it.
  const bool relayed = question.is_relayed();
  ASSIGN_OR_RETURN(
      const ModelClient::Place place,
      client_.AwaitPlace(cancelled, relayed ? std::chrono::hours(24)
                                            : std::chrono::minutes(1)));
  std::optional<Dialect>& known = relayed ? state.relay_dialect : state.dialect;
  if (!known) known = FirstDialect(settings, task.trail());
  Dialect& dialect = *known;
  CallOptions options = {settings.model, 0, settings.reasoning, task.task_id()};
  if (const std::string asked =
          TextOf(question.prompt.sampling, "reasoning_effort");
      !asked.empty()) {
    options.reasoning = asked;
  }
  const auto word = [&] {
    options.max_output_tokens = CapFor(question, dialect, settings);
    return Attempt{
        WireRequest::Of(question.prompt, options, dialect, client_.masker()),
        options.max_output_tokens};
  };
  // Each round changes one of a few things for good, so it ends.
  for (Attempt attempt = word();;) {
    ASSIGN_OR_RETURN(RecordedReply call, Send(task, state.requests, dialect,
                                              question, attempt, cancelled));
    const Reply& reply = call.reply;
    const bool is_ours = reply.kind == Reply::Kind::kAnswer && !relayed;
    if (is_ours && reply.answer.end == Answer::End::kBlank) {
      attempt.follows_blank = true;
      continue;
    }
    if (is_ours && reply.answer.end == Answer::End::kCutOff) {
      dialect.needs_long_replies = true;
    } else if (reply.kind == Reply::Kind::kRefused) {
      dialect.LearnFrom(reply,
                        ParseJson(attempt.request.options).value_or(nullptr),
                        attempt.cap, settings);
    } else if (reply.kind == Reply::Kind::kContextTooLong &&
               !call.record.context_too_long()) {
      dialect.largest_cap =
          std::max(question.window.reply_tokens, attempt.cap / 2);
    } else {
      return call;
    }
    Attempt reworded = word();
    if (reworded.request.options == attempt.request.options) return call;
    attempt = std::move(reworded);
  }
}

absl::StatusOr<RecordedReply> ModelCalls::Send(TaskReader& task,
                                               RequestLog& requests,
                                               Dialect& dialect,
                                               const Question& question,
                                               const Attempt& attempt,
                                               const Cancelled& cancelled) {
  const WireRequest& request = attempt.request;
  Draft intent(task.task_id(), {question.cause});
  RETURN_IF_ERROR(requests.Write(task, request, intent));
  v1::ModelRequest& asked = *intent.commit().mutable_model_request();
  asked.set_api(ToRecorded(request.api));
  asked.set_purpose(question.purpose);
  asked.set_window_tokens(question.window.tokens);
  ASSIGN_OR_RETURN(const std::string request_id, Append(std::move(intent)));
  requests.Recorded(request_id);

  const Clock::time_point start = Clock::now();
  const absl::StatusOr<HttpResponse> response =
      client_.Post(request, cancelled);
  RecordedReply call =
      Meter(request.api, request_id, response, start, question.PromptTokens());
  AddRequest(request.options, question.window.tokens, call);
  const Reply& reply = call.reply;
  RecordWindow(question, attempt,
               reply.kind == Reply::Kind::kAnswer
                   ? FindSilentCut(client_, question, reply, dialect, cancelled)
                   : SilentCut(),
               call);
  if (reply.kind == Reply::Kind::kTryLater && reply.retry_after)
    client_.PauseFor(*reply.retry_after, reply.complaint);
  RETURN_IF_ERROR(SignReply(task.task_id(), request_id, call));
  return call;
}

absl::Status ModelCalls::RecordRelayed(
    const std::string& task_id, const std::string& request_id,
    const absl::StatusOr<HttpResponse>& response, Clock::time_point start,
    const Usage& worst_case) {
  const LlmSettings& settings = client_.settings();
  RecordedReply call = Meter(settings.api, request_id, response, start,
                             worst_case.prompt_tokens);
  // The provider bills a reply that broke off for all that the model wrote,
  // seen or not. Giving up on a call must not make it free.
  const Clock::duration took = Clock::now() - start;
  const bool is_too_long = absl::IsOutOfRange(response.status());
  if (call.reply.was_cut || is_too_long ||
      absl::IsCancelled(response.status()) ||
      (!response.ok() && took >= settings.timeout)) {
    Usage& usage = call.reply.usage;
    if (usage.prompt_tokens == 0)
      usage.prompt_tokens = worst_case.prompt_tokens;
    usage.completion_tokens = std::max(
        usage.completion_tokens,
        std::min<uint64_t>(worst_case.completion_tokens,
                           is_too_long ? UINT64_MAX : took / kTimeForAToken));
    call.record.set_estimated(true);
  }
  return SignReply(task_id, request_id, call);
}

RecordedReply ModelCalls::Meter(LlmApi api, const std::string& request_id,
                                const absl::StatusOr<HttpResponse>& response,
                                Clock::time_point start,
                                uint64_t prompt_tokens) const {
  const Millis took = std::chrono::ceil<Millis>(Clock::now() - start);
  ObserveSince(kModelSeconds, start);
  RecordedReply call;
  call.reply = response.ok() ? ReadReply(api, *response, request_id)
                             : NoResponse(response.status());
  call.body = response.ok() ? response->body : call.reply.complaint;
  call.record.set_http_status(response.ok() ? response->status : 0);
  if (call.reply.kind == Reply::Kind::kAnswer || call.reply.was_cut) {
    call.record.set_duration_ms(took.count());
    call.record.set_estimated(EstimateUsage(prompt_tokens, call));
  }
  return call;
}

absl::Status ModelCalls::SignReply(const std::string& task_id,
                                   const std::string& request_id,
                                   RecordedReply& call) {
  if (call.reply.kind != Reply::Kind::kAnswer)
    LogWarning(call.reply.complaint, {{"task_id", task_id}});
  Charge(call.reply.usage, client_.settings().prices, call.record);
  Draft draft(task_id, {request_id});
  *call.record.mutable_body() = draft.AddBlob(call.body);
  *draft.commit().mutable_model_reply() = call.record;
  ASSIGN_OR_RETURN(call.commit, Append(std::move(draft)));
  return absl::OkStatus();
}

// Records what the reply shows of the server's real window.
void ModelCalls::RecordWindow(const Question& question, const Attempt& attempt,
                              const SilentCut& cut, RecordedReply& call) {
  Reply& reply = call.reply;
  const uint64_t assumed = question.window.tokens;
  uint64_t found = std::max(reply.window_tokens, cut.window_tokens);
  const bool is_explained = found > 0 && found < assumed;
  if (reply.kind == Reply::Kind::kContextTooLong && !is_explained &&
      attempt.cap > question.window.reply_tokens) {
    return;  // It may be only the larger cap that does not fit.
  }
  if (cut.is_possible && (found == 0 || question.is_relayed())) {
    // With no window to fit a new prompt to, the answer stands, but is marked.
    call.record.set_prompt_cut(true);
    if (found == 0)
      found = std::max(reply.usage.prompt_tokens, 2 * kSmallestWindow);
  } else if (cut.is_possible) {
    reply.kind = Reply::Kind::kContextTooLong;
    reply.complaint = absl::StrCat("Ollama's window has only ", found,
                                   " tokens; raise OLLAMA_CONTEXT_LENGTH");
  } else if (attempt.follows_blank && reply.answer.end == Answer::End::kBlank) {
    reply.kind = Reply::Kind::kContextTooLong;
    reply.complaint = "the model's server answered with nothing at all";
  }
  if (reply.kind == Reply::Kind::kContextTooLong) {
    call.record.set_context_too_long(true);
    // The server does not say, or it counts more tokens than we do.
    if (!is_explained) {
      const uint64_t sent =
          question.PromptTokens() + question.window.reply_tokens;
      found = std::min(assumed, sent) * 3 / 5;
    }
  }
  if (found > 0 && found < assumed)
    call.record.set_window_tokens(std::max(found, kSmallestWindow));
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
