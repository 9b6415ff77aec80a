#ifndef SERVICES_EXECUTOR_SANDBOX_WORKSPACE_HISTORY_H_
#define SERVICES_EXECUTOR_SANDBOX_WORKSPACE_HISTORY_H_

#include <cstddef>
#include <mutex>
#include <set>
#include <string>

#include "lib/task/trail.h"

namespace agentvault::executor {

// Which steps made the files in a workspace. An executor that was cut off for a
// while may hold files that the task has left behind. Thread-safe.
class WorkspaceHistory {
 public:
  // For files that no step has touched yet.
  explicit WorkspaceHistory(size_t first_live_step = 0)
      : first_live_step_(first_live_step) {}

  // Call it before that step_start commit is sent.
  void Add(std::string start);

  // True if they are the files that the task's next step must see.
  bool IsCurrent(const Trail& trail) const;

 private:
  const size_t first_live_step_;
  mutable std::mutex mutex_;
  std::set<std::string> starts_;
};

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_SANDBOX_WORKSPACE_HISTORY_H_
