#include "lib/access/ownership.h"

#include <optional>

#include "absl/strings/ascii.h"
#include "lib/access/roles.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/crypto/crypto.h"

namespace agentvault {

absl::StatusOr<bool> IsOwnTask(LogReader& ledger, const std::string& submitter,
                               const std::string& task_id) {
  if (!IsUuid(task_id)) return false;
  v1::ListCommitsRequest request;
  request.set_topic(task_id);
  request.set_page_size(1);
  ASSIGN_OR_RETURN(const auto page, ledger.ListCommits(request));
  if (page.entries().empty()) return false;
  const absl::StatusOr<Record> first =
      DecodeCommit(page.entries(0).commit(), 0);
  if (!first.ok())
    return absl::DataLossError("the task's first commit is damaged");
  return first->commit.has_submission() &&
         first->commit.submission().submitter() == submitter;
}

absl::Status VisitOwnTasks(
    LedgerApi& ledger, const std::string& submitter,
    const std::function<absl::Status(const v1::TaskEntry&)>& visit) {
  v1::ListTaskEntriesRequest request;
  request.set_subject(SubmitterSubject(submitter));
  do {
    ASSIGN_OR_RETURN(const auto page, ledger.ListTaskEntries(request));
    for (const v1::TaskEntry& entry : page.tasks())
      RETURN_IF_ERROR(visit(entry));
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  return absl::OkStatus();
}

absl::StatusOr<v1::TaskEntry> FindTaskFor(LedgerApi& ledger,
                                          const v1::Caller& caller,
                                          absl::string_view rpc,
                                          const std::string& prefix) {
  v1::FindTaskRequest request;
  request.set_task_id(prefix);
  absl::StatusOr<v1::TaskEntry> found = ledger.FindTask(request);
  if (!IsHeldToOwnTasks(caller, rpc) || prefix.empty()) return found;

  const std::string start = absl::AsciiStrToLower(prefix);
  std::optional<v1::TaskEntry> own;
  if (found.ok()) {
    ASSIGN_OR_RETURN(const bool is_own,
                     IsOwnTask(ledger, caller.name(), found->task_id()));
    if (is_own) return found;
  } else if (absl::IsInvalidArgument(found.status())) {
    // The prefix matches several tasks, and only the caller's own count.
    RETURN_IF_ERROR(
        VisitOwnTasks(ledger, caller.name(), [&](const v1::TaskEntry& entry) {
          if (!entry.task_id().starts_with(start)) return absl::OkStatus();
          if (own) return found.status();
          own = entry;
          return absl::OkStatus();
        }));
  } else if (!absl::IsNotFound(found.status())) {
    return found;
  }
  if (own) return *own;
  return NotFound("no task has the id '", OneLine(start, 80), "'");
}

std::string KeyFor(const v1::Caller& caller, const std::string& shared_key) {
  return IsHeldToOwnTasks(caller, "Gateway.Get")
             ? HashId({shared_key, "\n", caller.name()})
             : shared_key;
}

}  // namespace agentvault
