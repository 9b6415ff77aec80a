#include "services/planner/agent/limits.h"

#include <algorithm>
#include <span>

#include "absl/strings/str_cat.h"
#include "lib/base/text.h"
#include "lib/catalog/catalog.h"
#include "lib/task/budget.h"

namespace agentvault::planner {
namespace {

constexpr size_t kLongestCycle = 3;
constexpr size_t kRounds = 3;

bool IsRepeat(const Decision& a, const Decision& b) {
  return a.tool == b.tool && a.content == b.content;
}

// A cycle in which every step fails is left to the limit on retries.
bool IsLoop(const std::vector<const Turn*>& steps, const Decision& call) {
  for (size_t length = 1;
       length <= kLongestCycle && length * kRounds <= steps.size(); ++length) {
    const auto recent = std::span(steps).last(length * kRounds);
    if (IsRepeat(recent.front()->decision, call) &&
        std::ranges::any_of(recent, &Turn::succeeded) &&
        std::equal(recent.begin() + static_cast<ptrdiff_t>(length),
                   recent.end(), recent.begin(),
                   [](const Turn* a, const Turn* b) {
                     return IsRepeat(a->decision, b->decision);
                   })) {
      return true;
    }
  }
  return false;
}

bool IsModelFailing(const Trail& trail) {
  const v1::Commit& last = trail.records().back().commit;
  return last.has_model_reply() && last.model_reply().duration_ms() == 0;
}

std::string WhyNotThisStep(const Trail& trail, const History& history,
                           const Decision& call) {
  // Steps that an outage cut off, or that a restart undid, are not counted.
  std::vector<const Turn*> steps;
  for (const Turn& turn : history.turns) {
    if (turn.decision.kind == v1::Move::kCall &&
        turn.outcome != v1::OUTCOME_INTERRUPTED)
      steps.push_back(&turn);
  }
  const uint64_t configured = trail.submission().budget().steps();
  v1::Budget limit;
  limit.set_steps(std::min<uint64_t>(configured == 0 ? UINT64_MAX : configured,
                                     history.chore.max_steps()));
  v1::Budget spent;
  spent.set_steps(steps.size());
  std::string why = WhatIsSpent("the task's", limit, spent);
  std::erase_if(steps, [](const Turn* turn) { return turn->settled; });
  if (why.empty() && !history.chore.scripted() && IsLoop(steps, call))
    why = "the agent was repeating the same steps";
  return why;
}

}  // namespace

std::optional<Stop> WhyNoMoreCalls(const Trail& trail,
                                   const std::string& wrap_up) {
  if (!wrap_up.empty()) {
    return Stop{IsModelFailing(trail) ? v1::Gap::REASON_MODEL_FAILED
                                      : v1::Gap::REASON_BUDGET,
                OneLine(wrap_up)};
  }
  v1::Budget spent = SpentBy(trail);
  spent.clear_steps();
  const std::string why =
      WhatIsSpent("the task's", trail.submission().budget(), spent);
  if (why.empty()) return std::nullopt;
  return Stop{v1::Gap::REASON_BUDGET, why};
}

std::optional<Stop> WhyNotThis(const Trail& trail, const History& history,
                               const Decision& decision, bool by_model) {
  const bool has_report = by_model && HasFixedReport(history.chore);
  const int failures = FailuresInARow(trail);
  if (decision.kind == v1::Move::kCall) {
    std::string why = WhyNotThisStep(trail, history, decision);
    if (why.empty() && has_report && failures > kMaxRetries)
      why = absl::StrCat("a step still failed after ", kMaxRetries, " retries");
    if (!why.empty()) return Stop{v1::Gap::REASON_STOPPED, why};
  }
  if (!has_report) return std::nullopt;
  if (decision.kind == v1::Move::kGiveUp)
    return Stop{v1::Gap::REASON_MODEL_FAILED, OneLine(decision.content, 1000)};
  if (decision.kind == v1::Move::kUnusable && failures >= kMaxRetries) {
    return Stop{v1::Gap::REASON_STOPPED,
                absl::StrCat("the model gave no usable reply in ", kMaxRetries,
                             " retries: ", OneLine(decision.content))};
  }
  return std::nullopt;
}

}  // namespace agentvault::planner
