#include "services/planner/planner.h"

#include <optional>
#include <utility>

#include "lib/base/log.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/task/stop_rules.h"
#include "services/planner/agent/agent.h"
#include "services/planner/agent/coding_agent.h"
#include "services/planner/agent/proposal.h"
#include "services/planner/agent/standard_steps.h"
#include "services/planner/audit/auditor.h"
#include "services/planner/relay/chat_relay.h"

namespace agentvault::planner {
namespace {

v1::Mode ModeByRule(const v1::Chore& chore, bool has_model) {
  if (RunsOwnAgent(chore)) return v1::MODE_OWN_AGENT;
  if (chore.scripted()) return v1::MODE_SCRIPTED;
  return has_model ? v1::MODE_FIXED : v1::MODE_MOCK;
}

void WriteDecision(const Decision& decision, const Masker& masker,
                   Draft& draft) {
  v1::Move& move = *draft.commit().mutable_move();
  const v1::BlobRef content = draft.AddBlob(masker.Mask(decision.content));
  switch (decision.kind) {
    case v1::Move::kPlan:
      *move.mutable_plan() = content;
      break;
    case v1::Move::kCall:
      move.mutable_call()->set_tool(decision.tool);
      *move.mutable_call()->mutable_arguments() = content;
      *move.mutable_call()->mutable_title() =
          draft.AddBlob(masker.Mask(decision.title));
      break;
    case v1::Move::kFinish:
      *move.mutable_finish() = content;
      break;
    case v1::Move::kPart:
      *move.mutable_part() = content;
      move.set_part_end(decision.part_end);
      break;
    case v1::Move::kSummary:
      *move.mutable_summary()->mutable_text() = content;
      move.mutable_summary()->set_kept_turns(decision.kept_turns);
      break;
    case v1::Move::kUnusable:
      *move.mutable_unusable() = content;
      break;
    default:
      *move.mutable_give_up() = content;
  }
}

std::optional<Stop> StopIn(const v1::NextMoveRequest& request) {
  if (request.wrap_up().empty()) return std::nullopt;
  return Stop{request.wrap_up_reason() == v1::Gap::REASON_UNSPECIFIED
                  ? v1::Gap::REASON_BUDGET
                  : request.wrap_up_reason(),
              OneLine(request.wrap_up(), 1000)};
}

// `stop` is the gateway's, if it has one.
Decision DecideByRule(const Trail& trail, const History& history,
                      bool model_follows, std::optional<Stop> stop) {
  Decision decision = FollowStandardSteps(history, model_follows);
  if (!stop) stop = StopBeforeModelCall(trail);
  if (decision.kind == v1::Move::kCall) {
    if (!stop) stop = StopBeforeCall(trail, history.chore);
    return stop ? CutShort(history, *stop) : decision;
  }
  if (decision.kind == v1::Move::kGiveUp && HasWorkToKeep(history)) {
    // An agent of the user's own fails when it is refused the model.
    return CutShort(history, stop.value_or(Stop{v1::Gap::REASON_STEP_FAILED,
                                                decision.content}));
  }
  return decision;
}

}  // namespace

Planner::Planner(LedgerApi& ledger, KeyFile key, ModelClient& client)
    : ledger_(ledger), calls_(ledger, std::move(key), client), tasks_(ledger) {}

absl::StatusOr<v1::NextMoveResponse> Planner::NextMove(
    const v1::NextMoveRequest& request, const Cancelled& cancelled) {
  v1::NextMoveResponse response;
  RETURN_IF_ERROR(tasks_.With(request.task_id(), [&](CachedTask& task) {
    const absl::StatusOr<std::string> move = Move(task, request, cancelled);
    response.set_move(move.value_or(""));
    return move.status();
  }));
  return response;
}

absl::StatusOr<std::string> Planner::Move(CachedTask& task,
                                          const v1::NextMoveRequest& request,
                                          const Cancelled& cancelled) {
  const Trail& trail = task.reader.trail();
  if (trail.cause().id != request.cause()) {
    // The ledger is asked, since it may have been restored to an older state.
    TaskReader fresh(ledger_, request.task_id());
    RETURN_IF_ERROR(fresh.Refresh());
    for (const Record& record : fresh.trail().records()) {
      if (record.commit.has_move() &&
          record.commit.parents(0) == request.cause()) {
        return record.id;
      }
    }
    RETURN_IF_ERROR(trail.CheckPlannersTurn());
    return Precondition(
        "cause: the planner's next move must answer the commit ",
        trail.cause().id);
  }
  RETURN_IF_ERROR(trail.CheckPlannersTurn());

  const bool configured = calls_.client().configured();
  RETURN_IF_ERROR(History::Update(task.reader, configured, task.history));
  History& history = *task.history;
  const bool has_model = configured && !history.chore.scripted();
  const std::optional<Stop> stop = StopIn(request);
  Choice choice;
  const bool by_agent =
      trail.submission().has_agent() && !history.chore.scripted();
  if (by_agent) {
    ASSIGN_OR_RETURN(
        choice.decision,
        DirectAgent(task.reader, history, calls_.client().settings(), stop));
  } else if (!has_model || HasFixedStepsLeft(history)) {
    choice = {DecideByRule(trail, history, has_model, stop)};
  } else if (stop) {
    choice = {CutShort(history, *stop)};
  } else {
    ASSIGN_OR_RETURN(choice, ChooseMove(task.reader, history, task.calls,
                                        calls_, cancelled));
  }

  Draft draft(request.task_id(), {request.cause()});
  v1::Move& move = *draft.commit().mutable_move();
  move.set_mode(choice.reply.empty() ? ModeByRule(history.chore, configured)
                                     : v1::MODE_MODEL);
  if (by_agent) move.set_mode(v1::MODE_OWN_AGENT);
  move.set_call_index(choice.call_index);
  if (!choice.reply.empty()) draft.commit().add_parents(choice.reply);
  WriteDecision(choice.decision, calls_.client().masker(), draft);
  const std::string mode = NameOf(move.mode());
  ASSIGN_OR_RETURN(std::string id, calls_.Append(std::move(draft)));
  LogInfo("recorded a move", {{"task_id", request.task_id()}, {"mode", mode}});
  return id;
}

absl::StatusOr<v1::AuditProposalResponse> Planner::AuditProposal(
    const v1::AuditProposalRequest& request, const Cancelled& cancelled) {
  v1::AuditProposalResponse response;
  RETURN_IF_ERROR(tasks_.With(request.task_id(), [&](CachedTask& task) {
    const absl::StatusOr<std::string> audit =
        Auditor(task.reader, task.calls, calls_, cancelled)
            .Audit(request.skip_model());
    response.set_audit(audit.value_or(""));
    return audit.status();
  }));
  // After a rework the conversation goes on.
  if (!response.audit().empty()) tasks_.Forget(request.task_id());
  return response;
}

absl::Status Planner::CheckAgent(const v1::CheckAgentRequest& request) const {
  return CheckModelFor(request.name(), request.api(),
                       calls_.client().settings());
}

absl::StatusOr<v1::RelayChatResponse> Planner::RelayChat(
    const v1::RelayChatRequest& request, const Cancelled& cancelled) {
  absl::StatusOr<v1::RelayChatResponse> response;
  RETURN_IF_ERROR(tasks_.With(request.task_id(), [&](CachedTask& task) {
    response = Relay(request, task.reader, task.calls, task.relayed, calls_,
                     cancelled);
    return response.status();
  }));
  return response;
}

}  // namespace agentvault::planner
