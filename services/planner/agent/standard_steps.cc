#include "services/planner/agent/standard_steps.h"

#include <ranges>

#include "absl/strings/ascii.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/catalog/catalog.h"
#include "lib/task/proposal.h"
#include "services/planner/agent/proposal.h"

namespace agentvault::planner {
namespace {

std::string LastWords(const History& history) {
  constexpr size_t kKeptBytes = 2000;
  for (const Action& action : std::views::reverse(history.actions)) {
    const v1::Tool* tool = FindTool(history.chore, action.decision.tool);
    if (tool == nullptr || !tool->calls_model() || tool->reports()) continue;
    const std::string shown = action.output.Show(2 * kKeptBytes);
    const absl::string_view output = absl::StripAsciiWhitespace(shown);
    return absl::StrCat(
        tool->name(), " ", action.ending, ". Its last output:\n",
        Printable(output.substr(output.size() -
                                std::min(output.size(), kKeptBytes))));
  }
  return "";
}

Decision Finish(const History& history) {
  v1::Proposal proposal;
  if (history.chore.sets_up() != v1::Chore::SETS_UP_UNSPECIFIED) {
    proposal.set_summary(history.chore.description() + ".");
  } else if (history.chore.steps().empty()) {
    proposal.set_summary("Nothing was done: this task needs a model.");
    AddGap(v1::Gap::REASON_NO_MODEL,
           "The whole task needs a model, since its chore has no standard "
           "steps.",
           proposal);
  }
  std::string label = history.chore.scripted()
                          ? "This agent is scripted: no model was used."
                          : "Mock mode: no model was used.";
  if (RunsOwnAgent(history.chore)) label = LastWords(history);
  return Conclude(history, proposal, label);
}

// Running it again could end differently only if the fault was not the step's.
bool IsWorthRepeating(const Action& action) {
  return action.outcome == v1::OUTCOME_INTERRUPTED ||
         action.outcome == v1::OUTCOME_SANDBOX_LOST;
}

// The first that has not ended well enough to go on from, or null.
const v1::PlannedStep* NextStandardStep(const History& history) {
  const auto& steps = history.chore.steps();
  int next = 0;
  for (const Action& action : history.actions) {
    if (next < steps.size() && action.decision.tool == steps[next].tool() &&
        (action.succeeded ||
         (!IsWorthRepeating(action) && steps[next].may_fail()))) {
      ++next;
    }
  }
  return next < steps.size() ? &steps[next] : nullptr;
}

}  // namespace

bool RunsOwnAgent(const v1::Chore& chore) {
  return chore.scripted() &&
         std::ranges::any_of(chore.definitions(), &v1::Tool::calls_model);
}

bool HasWorkToKeep(const History& history) {
  return std::ranges::any_of(history.actions, [&](const Action& action) {
    const v1::Tool* tool = FindTool(history.chore, action.decision.tool);
    return tool != nullptr &&
           (tool->calls_model() || (!history.chore.proposes_patch() &&
                                    tool->reports() && action.succeeded));
  });
}

bool HasFixedStepsLeft(const History& history) {
  const v1::PlannedStep* next = NextStandardStep(history);
  return next != nullptr && (next->fetch() || next->fixed());
}

Decision FollowStandardSteps(const History& history, bool model_plans) {
  const auto& steps = history.chore.steps();
  const v1::PlannedStep* upcoming = NextStandardStep(history);
  if (!history.has_plan() && !model_plans &&
      (upcoming == nullptr || !upcoming->fetch())) {
    v1::Plan plan;
    *plan.mutable_steps() = steps;
    return {v1::Move::kPlan, ToStoredJson(plan)};
  }
  int next = 0;
  for (const Action& action : history.actions) {
    if (next == steps.size() || action.decision.tool != steps[next].tool() ||
        IsWorthRepeating(action)) {
      continue;
    }
    if (!action.succeeded && !steps[next].may_fail()) {
      const std::string shown = action.errors.Show(1000);
      const absl::string_view errors = absl::StripAsciiWhitespace(shown);
      return {v1::Move::kGiveUp,
              absl::StrCat("the step '", action.decision.title, "' ",
                           action.ending, errors.empty() ? "" : ": ", errors)};
    }
    ++next;
  }
  if (next == steps.size()) return Finish(history);
  return {v1::Move::kCall, steps[next].arguments(), steps[next].tool(),
          steps[next].title()};
}

}  // namespace agentvault::planner
