#include "services/planner/agent/standard_steps.h"

#include <ranges>

#include "absl/strings/ascii.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/catalog/catalog.h"

namespace agentvault::planner {
namespace {

std::string LastWords(const History& history) {
  constexpr size_t kKeptBytes = 2000;
  for (const Turn& turn : std::views::reverse(history.turns)) {
    const v1::Tool* tool = FindTool(history.chore, turn.decision.tool);
    if (tool == nullptr || !tool->calls_model() || tool->reports()) continue;
    const absl::string_view output = absl::StripAsciiWhitespace(turn.output);
    return absl::StrCat(
        tool->name(), " ", turn.ending, ". Its last output:\n",
        Printable(output.substr(output.size() -
                                std::min(output.size(), kKeptBytes))));
  }
  return "";
}

Decision Finish(const History& history) {
  v1::Proposal proposal;
  if (const absl::Status added = AddToolReports(history, proposal);
      !added.ok()) {
    return {v1::Move::kGiveUp, std::string(added.message())};
  }
  std::string& summary = *proposal.mutable_summary();
  if (history.chore.steps().empty()) {
    summary = "Nothing was done: this task needs a model.";
    proposal.add_skipped(
        "The whole task, since its chore has no standard steps.");
  }
  std::string label = history.chore.scripted()
                          ? "This agent is scripted: no model was used."
                          : "Mock mode: no model was used.";
  if (RunsOwnAgent(history.chore)) label = LastWords(history);
  absl::StrAppend(&summary, summary.empty() ? "" : "\n", label);
  return {v1::Move::kFinish, ToStoredJson(proposal)};
}

// Running it again could end differently only if the fault was not the step's.
bool IsWorthRepeating(const Turn& turn) {
  return turn.outcome == v1::OUTCOME_INTERRUPTED ||
         turn.outcome == v1::OUTCOME_SANDBOX_LOST;
}

}  // namespace

bool RunsOwnAgent(const v1::Chore& chore) {
  return chore.scripted() &&
         std::ranges::any_of(chore.definitions(), &v1::Tool::calls_model);
}

bool IsStillFetching(const History& history) {
  const auto& steps = history.chore.steps();
  int next = 0;
  for (const Turn& turn : history.turns) {
    if (next == steps.size() || !steps[next].fetch()) return false;
    if (turn.succeeded || (!IsWorthRepeating(turn) && steps[next].may_fail())) {
      ++next;
    }
  }
  return next < steps.size() && steps[next].fetch();
}

Decision FollowStandardSteps(const History& history) {
  const auto& steps = history.chore.steps();
  if (!history.has_plan() && !IsStillFetching(history)) {
    v1::Plan plan;
    *plan.mutable_steps() = steps;
    return {v1::Move::kPlan, ToStoredJson(plan)};
  }
  int next = 0;
  for (const Turn& turn : history.turns) {
    if (next == steps.size() || turn.decision.tool != steps[next].tool() ||
        IsWorthRepeating(turn)) {
      continue;
    }
    if (!turn.succeeded && !steps[next].may_fail()) {
      const absl::string_view errors = absl::StripAsciiWhitespace(turn.errors);
      return {v1::Move::kGiveUp,
              absl::StrCat("the step '", turn.decision.title, "' ", turn.ending,
                           errors.empty() ? "" : ": ", Abridge(errors, 1000))};
    }
    ++next;
  }
  if (next == steps.size()) return Finish(history);
  return {v1::Move::kCall, steps[next].arguments(), steps[next].tool(),
          steps[next].title()};
}

}  // namespace agentvault::planner
