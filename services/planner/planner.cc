#include "services/planner/planner.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <vector>

#include "lib/base/log.h"
#include "lib/base/status.h"
#include "lib/rpc/metrics.h"
#include "services/planner/agent/functions.h"
#include "services/planner/agent/prompt.h"
#include "services/planner/agent/standard_steps.h"
#include "services/planner/llm/chat_reply.h"

namespace agentvault::planner {
namespace {

constexpr Metric kModelSeconds = {"model_seconds",
                                  "Time taken by a model call."};
constexpr Metric kTokens = {"model_tokens_total", "Tokens charged, by kind."};

// Code runs to about three bytes a token.
constexpr size_t kBytesPerToken = 3;
// How often the prompt is halved for a server that finds it too long.
constexpr int kMaxHalvings = 3;

int CountHalvings(const Trail& trail) {
  return static_cast<int>(
      std::ranges::count_if(trail.records(), [](const Record& record) {
        return record.commit.model_reply().context_too_long();
      }));
}

void WriteDecision(const Decision& decision, Draft& draft) {
  v1::Move& move = *draft.commit().mutable_move();
  const v1::BlobRef content = draft.AddBlob(decision.content);
  switch (decision.kind) {
    case v1::Move::kPlan:
      *move.mutable_plan() = content;
      break;
    case v1::Move::kCall:
      move.mutable_call()->set_tool(decision.tool);
      *move.mutable_call()->mutable_arguments() = content;
      *move.mutable_call()->mutable_title() = draft.AddBlob(decision.title);
      break;
    case v1::Move::kFinish:
      *move.mutable_finish() = content;
      break;
    case v1::Move::kUnusable:
      *move.mutable_unusable() = content;
      break;
    default:
      *move.mutable_give_up() = content;
  }
}

Decision DecideFrom(const History& history, const Json& choice) {
  const absl::StatusOr<FunctionCall> call = ExtractCall(choice);
  const absl::StatusOr<Decision> decision =
      call.ok() ? Decide(history, *call) : call.status();
  if (decision.ok()) return *decision;
  return {v1::Move::kUnusable, std::string(decision.status().message())};
}

ChatReply Interpret(const absl::StatusOr<HttpResponse>& response) {
  if (response.ok()) return ReadChatReply(*response);
  ChatReply reply;
  reply.kind = absl::IsOutOfRange(response.status())
                   ? ChatReply::Kind::kRefused
                   : ChatReply::Kind::kTryLater;
  reply.complaint = std::string(response.status().message());
  return reply;
}

}  // namespace

absl::StatusOr<v1::NextMoveResponse> Planner::NextMove(
    const v1::NextMoveRequest& request, const Cancelled& cancelled) {
  TaskReader task(ledger_, request.task_id());
  RETURN_IF_ERROR(task.Refresh());
  const Trail& trail = task.trail();
  v1::NextMoveResponse response;
  for (const Record& record : trail.records()) {
    if (record.commit.has_move() &&
        record.commit.parents(0) == request.cause()) {
      response.set_move(record.id);
      return response;
    }
  }
  RETURN_IF_ERROR(trail.CheckPlannersTurn());
  if (trail.cause().id != request.cause()) {
    return Precondition("cause: this turn answers ", trail.cause().id);
  }

  ASSIGN_OR_RETURN(const History history, History::Read(task));
  Draft draft(task.task_id(), {request.cause()});
  v1::Move& move = *draft.commit().mutable_move();
  if (history.chore.scripted() || !chat_.configured()) {
    move.set_mode(history.chore.scripted() ? v1::MODE_SCRIPTED : v1::MODE_MOCK);
    WriteDecision(FollowStandardSteps(history), draft);
  } else {
    ASSIGN_OR_RETURN(const Consultation answer,
                     Consult(task, history, cancelled));
    move.set_mode(v1::MODE_MODEL);
    draft.commit().add_parents(answer.reply);
    WriteDecision(answer.decision, draft);
  }
  const std::string mode = NameOf(move.mode());
  ASSIGN_OR_RETURN(*response.mutable_move(), Append(std::move(draft)));
  LogInfo("moved", {{"task_id", task.task_id()}, {"mode", mode}});
  return response;
}

absl::StatusOr<Planner::Consultation> Planner::Consult(
    TaskReader& task, const History& history, const Cancelled& cancelled) {
  ASSIGN_OR_RETURN(const std::string context,
                   task.Blob(task.trail().submission().context()));
  Json request = chat_.Options(OfferedFunctions(history));
  const size_t room =
      (chat_.context_tokens() - chat_.reply_tokens()) * kBytesPerToken;
  const size_t budget = room - std::min(room / 2, DumpJson(request).size());

  for (int halvings = std::min(CountHalvings(task.trail()), kMaxHalvings);;
       ++halvings) {
    RETURN_IF_ERROR(chat_.AwaitTurn(cancelled));
    request["messages"] = BuildMessages(history, context, budget >> halvings);
    ASSIGN_OR_RETURN(const Json masked,
                     ParseJson(chat_.Mask(DumpJson(request))));
    ASSIGN_OR_RETURN(const std::string intent, RecordRequest(task, masked));

    const Clock::time_point start = Clock::now();
    const absl::StatusOr<HttpResponse> response = chat_.Post(masked, cancelled);
    const ChatReply reply = Interpret(response);
    ObserveSince(kModelSeconds, start);
    Count(kTokens, {{"kind", "prompt"}},
          static_cast<double>(reply.prompt_tokens));
    Count(kTokens, {{"kind", "completion"}},
          static_cast<double>(reply.completion_tokens));
    if (reply.kind == ChatReply::Kind::kTryLater && reply.retry_after) {
      chat_.PauseFor(*reply.retry_after, reply.complaint);
    }

    Draft draft(task.task_id(), {intent});
    v1::ModelReply& record = *draft.commit().mutable_model_reply();
    record.set_http_status(response.ok() ? response->status : 0);
    *record.mutable_body() =
        draft.AddBlob(response.ok() ? response->body : reply.complaint);
    record.set_prompt_tokens(reply.prompt_tokens);
    record.set_completion_tokens(reply.completion_tokens);
    record.set_context_too_long(reply.kind == ChatReply::Kind::kContextTooLong);
    ASSIGN_OR_RETURN(const std::string id, Append(std::move(draft)));

    if (reply.kind == ChatReply::Kind::kAnswer) {
      return Consultation{DecideFrom(history, reply.choice), id};
    }
    LogWarning(reply.complaint, {{"task_id", task.task_id()}});
    if (reply.kind == ChatReply::Kind::kTryLater) {
      return Unavailable(reply.complaint);
    }
    if (reply.kind == ChatReply::Kind::kRefused || halvings == kMaxHalvings) {
      return Consultation{{v1::Move::kGiveUp, reply.complaint}, id};
    }
    RETURN_IF_ERROR(task.Refresh());
  }
}

absl::StatusOr<std::string> Planner::RecordRequest(TaskReader& task,
                                                   const Json& request) {
  // A message is stored once: the request before holds all but the newest.
  std::map<std::string, v1::BlobRef> stored;
  for (const Record& record : std::views::reverse(task.trail().records())) {
    if (!record.commit.has_model_request()) continue;
    for (const v1::BlobRef& blob : BlobsOf(record.commit)) {
      ASSIGN_OR_RETURN(const std::string content, task.Blob(blob));
      stored[content] = blob;
    }
    break;
  }
  Draft draft(task.task_id(), {task.trail().cause().id});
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
absl::StatusOr<std::string> Planner::Append(Draft draft) {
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
