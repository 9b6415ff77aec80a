#include "services/planner/agent/history.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "lib/base/status.h"
#include "lib/catalog/catalog.h"
#include "lib/provenance/blocks.h"

namespace agentvault::planner {
namespace {

absl::StatusOr<Decision> ReadDecision(TaskReader& task, const v1::Move& move) {
  Decision decision{.kind = move.decision_case(), .content = ""};
  if (move.has_call()) {
    decision.tool = move.call().tool();
    ASSIGN_OR_RETURN(decision.title, task.Blob(move.call().title()));
    ASSIGN_OR_RETURN(decision.content, task.Blob(move.call().arguments()));
  } else {
    ASSIGN_OR_RETURN(
        decision.content,
        task.Blob(move.has_plan() ? move.plan() : move.unusable()));
  }
  return decision;
}

absl::Status ReadOutcome(TaskReader& task, const StepRecords& step,
                         Turn& turn) {
  turn.outcome = step.outcome();
  turn.succeeded = step.succeeded();
  turn.ending = "ended: " + NameOf(turn.outcome);
  ASSIGN_OR_RETURN(turn.blocks, ReadBlocks(task, step));
  if (step.result == nullptr) return absl::OkStatus();
  const v1::StepResult& result = step.result->commit.step_result();
  if (turn.outcome == v1::OUTCOME_EXITED) {
    turn.ending = absl::StrCat("exited with code ", result.exit_code());
  }
  ASSIGN_OR_RETURN(const std::string error, task.Blob(result.error()));
  if (!error.empty()) absl::StrAppend(&turn.ending, " (", error, ")");
  ASSIGN_OR_RETURN(turn.output, task.OutputText(result.stdout()));
  ASSIGN_OR_RETURN(turn.errors, task.OutputText(result.stderr()));
  return absl::OkStatus();
}

void Merge(const v1::Proposal& report, v1::Proposal& proposal) {
  std::string& summary = *proposal.mutable_summary();
  absl::StrAppend(&summary, summary.empty() ? "" : "\n", report.summary());
  proposal.mutable_findings()->MergeFrom(report.findings());
  for (const std::string& skipped : report.skipped()) {
    if (std::ranges::count(proposal.skipped(), skipped) == 0) {
      proposal.add_skipped(skipped);
    }
  }
}

}  // namespace

absl::StatusOr<History> History::Read(TaskReader& task) {
  const Trail& trail = task.trail();
  History history;
  ASSIGN_OR_RETURN(history.chore, task.Chore());
  ASSIGN_OR_RETURN(history.task, task.Blob(trail.submission().task()));
  for (const Record& record : trail.records()) {
    if (record.commit.has_restart()) {
      history.turns.clear();
    } else if (record.commit.has_move()) {
      ASSIGN_OR_RETURN(history.turns.emplace_back().decision,
                       ReadDecision(task, record.commit.move()));
    } else if (record.commit.has_step_intent() &&
               !trail.FindStep(record.id)->makes_patch()) {
      RETURN_IF_ERROR(
          ReadOutcome(task, *trail.FindStep(record.id), history.turns.back()));
    }
  }
  return history;
}

bool History::has_plan() const {
  return std::ranges::any_of(turns, [](const Turn& turn) {
    return turn.decision.kind == v1::Move::kPlan;
  });
}

absl::Status AddToolReports(const History& history, v1::Proposal& proposal) {
  // A call that was made twice counts once.
  std::map<std::pair<std::string, std::string>, const Turn*> latest;
  for (const Turn& turn : history.turns) {
    const v1::Tool* tool = FindTool(history.chore, turn.decision.tool);
    if (tool != nullptr && tool->reports() && turn.succeeded) {
      latest[{tool->name(), turn.decision.content}] = &turn;
    }
  }
  for (const auto& [call, turn] : latest) {
    const auto report = ParseJsonAs<v1::Proposal>(turn->output);
    RETURN_IF_ERROR(Annotate(report.status(), "the report of " + call.first));
    Merge(*report, proposal);
  }
  for (const v1::PlannedStep& step : history.chore.steps()) {
    if (FindTool(history.chore, step.tool())->reports() &&
        std::ranges::none_of(latest, [&](const auto& row) {
          return row.first.first == step.tool();
        })) {
      proposal.add_skipped("The standard step '" + step.title() +
                           "' was not completed.");
    }
  }
  auto& findings = *proposal.mutable_findings();
  std::stable_sort(findings.pointer_begin(), findings.pointer_end(),
                   [](const v1::Finding* a, const v1::Finding* b) {
                     return std::tuple(b->severity(), a->path(), a->line()) <
                            std::tuple(a->severity(), b->path(), b->line());
                   });
  return absl::OkStatus();
}

}  // namespace agentvault::planner
