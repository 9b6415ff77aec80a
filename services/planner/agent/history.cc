#include "services/planner/agent/history.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <tuple>

#include "lib/base/status.h"
#include "lib/catalog/catalog.h"
#include "lib/config/credentials.h"
#include "lib/config/text_file.h"
#include "lib/task/blocks.h"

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

absl::Status EndPart(TaskReader& task, const v1::Move& move, History& history) {
  ASSIGN_OR_RETURN(history.parts.emplace_back(),
                   task.BlobAs<v1::Proposal>(move.part()));
  history.part_start = move.part_end();
  bool planned = false;
  for (Turn& turn : history.turns) {
    turn.settled = planned;
    planned |= turn.decision.kind == v1::Move::kPlan;
  }
  return absl::OkStatus();
}

bool IsFixedStep(const v1::Chore& chore, const Decision& call) {
  const v1::PlannedStep* step = FindStandardStep(
      chore, call.tool, ParseJson(call.content).value_or(Json()));
  return step != nullptr && (step->fixed() || step->fetch());
}

// Most of what the history is read from.
std::vector<v1::BlobRef> BlobsOfTurns(const Trail& trail) {
  std::vector<v1::BlobRef> blobs;
  for (const Record& record : trail.records()) {
    const v1::Commit& commit = record.commit;
    if (commit.has_submission() || commit.has_move() ||
        commit.has_step_result()) {
      std::ranges::move(BlobsOf(commit), std::back_inserter(blobs));
    }
  }
  return blobs;
}

}  // namespace

absl::StatusOr<History> History::Read(TaskReader& task, bool for_model) {
  const Trail& trail = task.trail();
  task.ReadAhead(BlobsOfTurns(trail));
  History history;
  ASSIGN_OR_RETURN(history.chore, task.Chore());
  ASSIGN_OR_RETURN(history.task, task.Blob(trail.submission().task()));
  ASSIGN_OR_RETURN(const std::string settings,
                   task.Blob(trail.submission().source().settings()));
  history.settings =
      ParseJsonAs<v1::RepoSettings>(settings).value_or(v1::RepoSettings());
  if (trail.submission().has_memory()) {
    ASSIGN_OR_RETURN(history.memory,
                     task.BlobAs<v1::Memory>(trail.submission().memory()));
  }
  if (for_model) {
    ASSIGN_OR_RETURN(const std::string context,
                     task.Blob(trail.submission().context()));
    history.context = MaskCredentials(DecodeTextFile(context));
    if (history.chore.reads_diff() &&
        history.diff.emplace(history.context).files().empty())
      history.diff.reset();
  }
  // True until a model has had a say since the task started from its base.
  bool by_rule = true;
  for (const Record& record : trail.records()) {
    history.prompt_was_cut |= record.commit.model_reply().prompt_cut();
    if (record.commit.has_restart()) {
      history.turns.clear();
      by_rule = true;
    } else if (record.commit.move().has_part()) {
      RETURN_IF_ERROR(EndPart(task, record.commit.move(), history));
    } else if (record.commit.has_move()) {
      Turn& turn = history.turns.emplace_back();
      ASSIGN_OR_RETURN(turn.decision, ReadDecision(task, record.commit.move()));
      by_rule &= record.commit.move().mode() != v1::MODE_MODEL;
      turn.fixed = by_rule && IsFixedStep(history.chore, turn.decision);
    } else if (record.commit.has_step_intent() &&
               !trail.FindStep(record.id)->makes_patch()) {
      RETURN_IF_ERROR(
          ReadOutcome(task, *trail.FindStep(record.id), history.turns.back()));
    }
  }
  return history;
}

std::string Decision::CallKey() const {
  return tool + "\n" + DumpJson(ParseJson(content).value_or(Json()));
}

std::vector<PastCall> History::VisibleCalls() const {
  std::vector<PastCall> calls;
  for (const Turn& turn : turns) {
    if (turn.decision.kind == v1::Move::kCall && !turn.settled &&
        turn.outcome != v1::OUTCOME_INTERRUPTED)
      calls.push_back({turn.decision.CallKey(), turn.succeeded});
  }
  return calls;
}

bool History::has_plan() const {
  return std::ranges::any_of(turns, [](const Turn& turn) {
    return turn.decision.kind == v1::Move::kPlan;
  });
}

}  // namespace agentvault::planner
