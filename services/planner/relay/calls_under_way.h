#ifndef SERVICES_PLANNER_RELAY_CALLS_UNDER_WAY_H_
#define SERVICES_PLANNER_RELAY_CALLS_UNDER_WAY_H_

#include <map>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "agentvault/v1/record.pb.h"
#include "lib/task/trail.h"

namespace agentvault::planner {

// The calls of one coding agent that this planner has sent, and that have no
// reply yet. Each holds its worst case against the budget, so that calls made
// at once cannot together pass it.
class CallsUnderWay {
 public:
  // The call is under way for as long as this is held.
  using Hold = std::shared_ptr<const v1::Budget>;

  // True if a call whose prompt costs at least `prompt` may start now, and
  // false if it must wait for the others. ResourceExhausted if it never may.
  absl::StatusOr<bool> Admits(const Trail& trail, const v1::Budget& prompt);

  Hold Add(const std::string& request_id, const v1::Budget& worst_case);

 private:
  std::map<std::string, std::weak_ptr<const v1::Budget>> calls_;
};

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_RELAY_CALLS_UNDER_WAY_H_
