#include "services/gateway/tasks/memory.h"

#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/task/proposal.h"
#include "services/gateway/gate/subject.h"

namespace agentvault::gateway {

absl::StatusOr<v1::Memory> ReadMemory(const Gateway& gateway,
                                      const std::string& memory_key) {
  constexpr int kMaxNotes = 200;
  constexpr size_t kMaxNoteBytes = 4096;
  ASSIGN_OR_RETURN(const auto entries, ListBySubject(gateway, memory_key, 100));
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
          trail.rejection() != nullptr ? "was rejected."
                                       : "the audit agent holds."));
      continue;
    }
    for (const std::string& text : proposal.notes()) {
      if (memory.notes_size() == kMaxNotes) {
        memory.add_withheld(
            absl::StrCat("The notes of task ", entry.task_id(),
                         " and older tasks, since only the newest ", kMaxNotes,
                         " are kept."));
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

}  // namespace agentvault::gateway
