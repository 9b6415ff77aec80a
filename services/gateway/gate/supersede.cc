#include "services/gateway/gate/supersede.h"

#include "lib/base/status.h"
#include "lib/task/proposal.h"
#include "services/gateway/gate/subject.h"

namespace agentvault::gateway {

absl::StatusOr<std::vector<std::string>> SupersedeOlder(
    const Gateway& gateway, const std::string& subject) {
  ASSIGN_OR_RETURN(const auto entries, ListBySubject(gateway, subject, 100));
  std::string newest;
  std::vector<std::string> superseded;
  for (const v1::TaskEntry& entry : entries.tasks()) {
    if (newest.empty() ? !IsAtRest(entry.state())
                       : entry.state() != v1::TASK_STATE_AWAITING_APPROVAL)
      continue;
    ASSIGN_OR_RETURN(TaskReader task, gateway.Read(entry.task_id()));
    if (newest.empty()) {
      ASSIGN_OR_RETURN(const v1::Proposal proposal, ReadProposal(task));
      // Half a result must not take the place of a whole one.
      const Record* record = task.trail().proposal();
      if (record != nullptr && !task.trail().cancelled() &&
          proposal.cut_short().empty() &&
          (proposal.incomplete().empty() ||
           record->commit.proposal().has_change()) &&
          !record->commit.proposal().has_withheld())
        newest = entry.task_id();
    } else if (task.trail().approval() == nullptr) {
      Draft draft(entry.task_id(), {task.trail().first().id});
      draft.commit().mutable_cancellation()->set_superseded_by(newest);
      if (gateway.Append(std::move(draft)).ok())
        superseded.push_back(entry.task_id());
    }
  }
  return superseded;
}

}  // namespace agentvault::gateway
