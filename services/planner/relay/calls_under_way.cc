#include "services/planner/relay/calls_under_way.h"

#include "lib/task/budget.h"
#include "lib/task/stop_rules.h"

namespace agentvault::planner {

absl::StatusOr<bool> CallsUnderWay::Admits(const Trail& trail,
                                           const v1::Budget& prompt) {
  const auto& unanswered = trail.unanswered_requests();
  std::erase_if(calls_, [&unanswered](const auto& call) {
    return !unanswered.contains(call.first);
  });
  // Its reply may have been signed since the trail was read.
  if (std::erase_if(
          calls_, [](const auto& call) { return call.second.expired(); }) > 0) {
    return false;
  }
  v1::Budget under_way;
  for (const auto& [id, hold] : calls_) {
    const Hold worst_case = hold.lock();
    if (worst_case == nullptr) return false;
    AddTo(under_way, *worst_case);
  }
  const std::optional<Stop> stop = StopBeforeAgentsCall(
      trail, prompt, under_way, unanswered.size() - calls_.size());
  if (stop && calls_.empty())
    return absl::ResourceExhaustedError(stop->message);
  return !stop;
}

CallsUnderWay::Hold CallsUnderWay::Add(const std::string& request_id,
                                       const v1::Budget& worst_case) {
  Hold hold = std::make_shared<const v1::Budget>(worst_case);
  calls_[request_id] = hold;
  return hold;
}

}  // namespace agentvault::planner
