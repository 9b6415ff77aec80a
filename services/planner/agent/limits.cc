#include "services/planner/agent/limits.h"

#include <algorithm>
#include <span>

#include "lib/provenance/budget.h"

namespace agentvault::planner {
namespace {

constexpr size_t kLongestCycle = 3;
constexpr size_t kRounds = 3;

bool IsSameCall(const Decision& a, const Decision& b) {
  return a.tool == b.tool && a.content == b.content;
}

// A cycle in which every step fails is left to the limit on retries.
bool IsLoop(const std::vector<const Turn*>& steps, const Decision& call) {
  for (size_t length = 1;
       length <= kLongestCycle && length * kRounds <= steps.size(); ++length) {
    const auto recent = std::span(steps).last(length * kRounds);
    if (IsSameCall(recent.front()->decision, call) &&
        std::ranges::any_of(recent, &Turn::succeeded) &&
        std::equal(recent.begin() + static_cast<ptrdiff_t>(length),
                   recent.end(), recent.begin(),
                   [](const Turn* a, const Turn* b) {
                     return IsSameCall(a->decision, b->decision);
                   })) {
      return true;
    }
  }
  return false;
}

}  // namespace

std::string WhyNoMoreCalls(const Trail& trail) {
  v1::Budget spent = SpentBy(trail);
  spent.clear_steps();
  return WhatIsSpent("the task's", trail.submission().budget(), spent);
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

}  // namespace agentvault::planner
