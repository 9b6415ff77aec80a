#include "services/planner/relay/chat_relay.h"

#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "lib/base/json.h"
#include "lib/base/status.h"
#include "lib/catalog/catalog.h"
#include "lib/config/credentials.h"
#include "lib/task/stop_rules.h"
#include "lib/task/task_reader.h"
#include "lib/task/trail.h"
#include "services/planner/relay/wire.h"

namespace agentvault::planner {
namespace {

v1::RelayChatResponse Respond(int status, std::string body,
                              const char* content_type = "application/json") {
  v1::RelayChatResponse response;
  response.set_http_status(status);
  response.set_content_type(content_type);
  response.set_body(std::move(body));
  return response;
}

absl::Status CheckMayCall(TaskReader& task, const std::string& intent) {
  ASSIGN_OR_RETURN(const v1::Chore chore, task.Chore());
  const StepRecords* step = task.trail().FindStep(intent);
  const v1::Tool* tool =
      step == nullptr
          ? nullptr
          : FindTool(chore, step->cause->commit.move().call().tool());
  if (tool == nullptr || !tool->calls_model() ||
      task.trail().RunsAgent(*step)) {
    return Precondition("that step may not call the model");
  }
  const std::optional<Stop> stop = StopBeforeRelayedCall(task.trail(), chore);
  return stop ? absl::ResourceExhaustedError(stop->message) : absl::OkStatus();
}

v1::RelayChatResponse RespondWithError(const RecordedReply& call) {
  const int status = static_cast<int>(call.record.http_status());
  if (status != 200) return Respond(status, call.body);
  // The error came within a stream, where the agent would not look for it.
  Json error = {{"message", call.reply.complaint}};
  if (call.reply.kind == Reply::Kind::kContextTooLong)
    error["code"] = "context_length_exceeded";
  return Respond(call.reply.kind == Reply::Kind::kTryLater ? 502 : 400,
                 DumpJson({{"error", error}}));
}

}  // namespace

absl::StatusOr<v1::RelayChatResponse> Relay(const v1::RelayChatRequest& request,
                                            TaskReader& task, CallState& state,
                                            RelayedTurns& turns,
                                            ModelCalls& calls,
                                            const Cancelled& cancelled) {
  if (!calls.client().configured()) {
    return Precondition("this agent needs a model, and none is configured");
  }
  ASSIGN_OR_RETURN(Json asked, ParseJson(request.body()));
  MaskCredentialsIn(asked);
  ASSIGN_OR_RETURN(const Prompt prompt, ReadChatRequest(asked));
  RETURN_IF_ERROR(CheckMayCall(task, request.intent()));
  Question question = {v1::ModelRequest::PURPOSE_RELAY, request.intent(),
                       prompt,
                       Window::Of(calls.client().settings(), task.trail())};
  RETURN_IF_ERROR(turns.Restore(task, question.prompt));
  ASSIGN_OR_RETURN(RecordedReply call,
                   calls.Ask(task, state, question, cancelled));
  // The agent has changed what came before a turn that was bound to it.
  if (call.reply.kind == Reply::Kind::kStaleTurn) {
    turns.Forget();
    question.prompt = prompt;
    ASSIGN_OR_RETURN(call, calls.Ask(task, state, question, cancelled));
  }

  if (call.record.http_status() == 0) return Unavailable(call.reply.complaint);
  if (call.reply.kind != Reply::Kind::kAnswer) return RespondWithError(call);
  if (Member(asked, "stream") != true)
    return Respond(200, DumpJson(AsCompletion(call)));
  return Respond(200, AsEventStream(AsCompletion(call)), "text/event-stream");
}

}  // namespace agentvault::planner
