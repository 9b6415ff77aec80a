#include "services/gateway/gate/precedents.h"

#include <algorithm>

#include "absl/strings/strip.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/task/proposal.h"

namespace agentvault::gateway {

absl::StatusOr<v1::ListTaskEntriesResponse> ListAbout(
    const Gateway& gateway, const std::string& subject, uint32_t most) {
  v1::ListTaskEntriesRequest request;
  request.set_subject(subject);
  request.set_page_size(most);
  return gateway.ledger.ListTaskEntries(request);
}

std::string SubjectOf(const v1::Chore& chore, const std::string& task,
                      const v1::Destination& destination) {
  const bool does_one_thing = chore.needs_repo() || chore.reads_diff();
  std::string place = destination.pull_request() > 0
                          ? absl::StrCat("#", destination.pull_request())
                          : ":" + destination.branch();
  // Work on a tag or a commit is not work on the branch that it would go to.
  const absl::string_view named = absl::StripPrefix(
      destination.head().empty() ? destination.base() : destination.head(),
      "refs/heads/");
  if (!named.empty() && named != "HEAD" && named != destination.branch())
    absl::StrAppend(&place, ":", named);
  return HashId({chore.name(), "\n", destination.repo(), "\n", place, "\n",
                 does_one_thing ? "" : task});
}

absl::StatusOr<v1::Memory> Recollect(const Gateway& gateway,
                                     const std::string& memory_key) {
  constexpr int kMaxNotes = 200;
  constexpr size_t kMaxNoteBytes = 4096;
  ASSIGN_OR_RETURN(const auto entries, ListAbout(gateway, memory_key, 100));
  v1::Memory memory;
  for (const v1::TaskEntry& entry : entries.tasks()) {
    ASSIGN_OR_RETURN(TaskReader task, gateway.Read(entry.task_id()));
    const Trail& trail = task.trail();
    ASSIGN_OR_RETURN(const v1::Proposal proposal, ReadProposal(task));
    if (proposal.notes().empty()) continue;
    const bool held =
        trail.audit()->commit.audit().verdict() == v1::Audit::VERDICT_HOLD &&
        trail.approval() == nullptr;
    if (held || trail.rejection() != nullptr) {
      memory.add_withheld(absl::StrCat(
          "The notes of task ", entry.task_id(), ", which ",
          trail.rejection() != nullptr ? "was rejected." : "its audit holds."));
      continue;
    }
    for (const std::string& text : proposal.notes()) {
      if (memory.notes_size() == kMaxNotes) {
        memory.add_withheld(
            absl::StrCat("The notes from task ", entry.task_id(),
                         " back, past the newest ", kMaxNotes, "."));
        return memory;
      }
      v1::Memory::Note& note = *memory.add_notes();
      note.set_task(entry.task_id());
      note.set_time(entry.create_time());
      note.set_text(ToUtf8(text.substr(0, kMaxNoteBytes)));
    }
  }
  return memory;
}

absl::StatusOr<std::optional<int>> NextAttempt(const Gateway& gateway,
                                               const std::string& subject,
                                               const std::string& commit,
                                               absl::Time tonight) {
  constexpr int kMaxAttempts = 3;
  ASSIGN_OR_RETURN(const auto entries, ListAbout(gateway, subject, 20));
  int attempt = 1;
  for (const v1::TaskEntry& entry : entries.tasks()) {
    ASSIGN_OR_RETURN(TaskReader task, gateway.Read(entry.task_id()));
    if (task.trail().submission().source().commit() != commit) continue;
    ASSIGN_OR_RETURN(const v1::Proposal proposal, ReadProposal(task));
    const bool has_new_budget = !proposal.cut_short().empty() &&
                                (entry.create_time() < Timestamp(tonight) ||
                                 entry.create_time() > TimestampNow());
    const bool failed =
        entry.state() == v1::TASK_STATE_FAILED ||
        std::ranges::count(proposal.incomplete(), v1::Gap::REASON_MODEL_FAILED,
                           &v1::Gap::reason) > 0;
    if (!failed && !has_new_budget) return std::nullopt;
    if (++attempt > kMaxAttempts) return std::nullopt;
  }
  return attempt;
}

absl::StatusOr<std::vector<std::string>> SupersedeOlder(
    const Gateway& gateway, const std::string& subject) {
  ASSIGN_OR_RETURN(const auto entries, ListAbout(gateway, subject, 100));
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
