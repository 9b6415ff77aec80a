#ifndef SERVICES_PLANNER_AGENT_PROMPT_H_
#define SERVICES_PLANNER_AGENT_PROMPT_H_

#include <cstddef>
#include <vector>

#include "absl/strings/string_view.h"
#include "lib/base/json.h"
#include "services/planner/agent/diff_parts.h"
#include "services/planner/agent/history.h"

namespace agentvault::planner {

// Marks text from outside, so that nothing in it can end the mark, and masks
// its credentials.
std::string AsData(absl::string_view bytes, size_t max_bytes);

// How much of a context that is no diff goes into a prompt of `max_bytes`.
inline size_t RoomForContext(size_t max_bytes) { return max_bytes / 3; }

// The chat's messages, fitted to about `max_bytes`. They are made from checked
// decisions, never from raw replies, so the history is always valid. The
// instructions and the task are always kept whole; old output goes first.
std::vector<Json> BuildMessages(const History& history, const DiffPart* part,
                                size_t max_bytes);

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_AGENT_PROMPT_H_
