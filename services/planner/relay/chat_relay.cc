#include "services/planner/relay/chat_relay.h"

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "lib/base/json.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/catalog/catalog.h"
#include "lib/record/commit.h"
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
  if (tool == nullptr || !tool->calls_model()) {
    return Precondition("that step may not call the model");
  }
  const std::optional<Stop> stop = StopBeforeRelayedCall(task.trail(), chore);
  return stop ? absl::ResourceExhaustedError(stop->message) : absl::OkStatus();
}

}  // namespace

std::shared_ptr<std::mutex> ChatRelay::TurnOf(const std::string& task_id) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(turns_,
                [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<std::mutex> turn = turns_[task_id].lock();
  if (turn == nullptr) turn = std::make_shared<std::mutex>();
  turns_[task_id] = turn;
  return turn;
}

absl::StatusOr<v1::RelayChatResponse> ChatRelay::Relay(
    const v1::RelayChatRequest& request, const Cancelled& cancelled) {
  if (!chat_.configured()) {
    return Precondition("this agent needs a model, and none is configured");
  }
  ASSIGN_OR_RETURN(const Json asked, ParseJson(request.body()));
  ASSIGN_OR_RETURN(Json harmless, KeepHarmless(asked));
  harmless.update(chat_.Options(nullptr));

  const std::shared_ptr<std::mutex> turn = TurnOf(request.task_id());
  const std::scoped_lock lock(*turn);
  TaskReader task(ledger_, request.task_id());
  RETURN_IF_ERROR(task.Refresh());
  RETURN_IF_ERROR(CheckMayCall(task, request.intent()));
  ASSIGN_OR_RETURN(const RecordedCall call,
                   calls_.Make(task, request.intent(), harmless, cancelled));

  if (call.response.status == 0) return Unavailable(call.reply.complaint);
  if (call.reply.kind != ChatReply::Kind::kAnswer ||
      Member(asked, "stream") != true) {
    return Respond(call.response.status, call.response.body);
  }
  ASSIGN_OR_RETURN(Json completion, ParseJson(ToUtf8(call.response.body)));
  return Respond(200, AsEventStream(std::move(completion)),
                 "text/event-stream");
}

}  // namespace agentvault::planner
