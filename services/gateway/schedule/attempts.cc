#include "services/gateway/schedule/attempts.h"

#include <algorithm>

#include "lib/base/status.h"
#include "lib/task/proposal.h"
#include "services/gateway/gate/subject.h"

namespace agentvault::gateway {

absl::StatusOr<std::optional<int>> NextAttempt(const Gateway& gateway,
                                               const std::string& subject,
                                               const std::string& commit,
                                               absl::Time tonight) {
  constexpr int kMaxAttempts = 3;
  ASSIGN_OR_RETURN(const auto entries, ListBySubject(gateway, subject, 20));
  int attempt = 1;
  for (const v1::TaskEntry& entry : entries.tasks()) {
    ASSIGN_OR_RETURN(TaskReader task, gateway.Read(entry.task_id()));
    if (task.trail().submission().source().commit() != commit) continue;
    ASSIGN_OR_RETURN(const v1::Proposal proposal, ReadProposal(task));
    const bool has_new_budget =
        !proposal.cut_short().empty() &&
        (entry.create_time() < Timestamp(tonight) ||
         entry.create_time() > Timestamp(gateway.time.Now()));
    const bool failed =
        entry.state() == v1::TASK_STATE_FAILED ||
        std::ranges::count(proposal.incomplete(), v1::Gap::REASON_MODEL_FAILED,
                           &v1::Gap::reason) > 0;
    if (!failed && !has_new_budget) return std::nullopt;
    if (++attempt > kMaxAttempts) return std::nullopt;
  }
  return attempt;
}

}  // namespace agentvault::gateway
