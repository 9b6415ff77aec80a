// Compares what a task's observed steps did, as the executor signed it.

#ifndef SERVICES_PLANNER_AGENT_BEHAVIOUR_H_
#define SERVICES_PLANNER_AGENT_BEHAVIOUR_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agentvault/v1/chore.pb.h"
#include "lib/task/task_reader.h"

namespace agentvault::planner {

// What the new side of a change does that its old side does not.
struct Behaviour {
  // Empty if the task has observed nothing.
  static absl::StatusOr<Behaviour> Read(TaskReader& task);

  // Adds a paragraph to the summary, and a gap if it is not all known.
  void AddTo(v1::Proposal& proposal) const;

  // The old side ran to its end, and then the new one did too.
  bool knows_old_side = false;
  bool is_compared = false;
  // The new side made more attempts than are recorded one by one.
  bool has_unlisted_attempts = false;
  // One line each, in Markdown.
  std::vector<std::string> attempts;
  std::vector<std::string> programs;
};

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_AGENT_BEHAVIOUR_H_
