#ifndef SERVICES_PLANNER_AGENT_BRIEFING_H_
#define SERVICES_PLANNER_AGENT_BRIEFING_H_

#include <cstddef>
#include <string>

#include "absl/status/statusor.h"
#include "lib/task/task_reader.h"
#include "services/planner/agent/excerpt.h"

namespace agentvault::planner {

// What the model is told of its sandbox and of the repository's checks.
class Briefing {
 public:
  // It reads only the jobs that came before the model's first move, so that the
  // prompt's opening is the same whenever it is read.
  static absl::StatusOr<Briefing> Read(TaskReader& task);

  // With at most about so much of the repository's text.
  std::string Show(size_t max_bytes) const;

  bool has_checks() const { return !checks_.empty(); }

 private:
  std::string limits_;
  bool is_checked_ = false;
  Excerpt installed_;
  Excerpt setup_error_;
  Excerpt checks_;
};

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_AGENT_BRIEFING_H_
