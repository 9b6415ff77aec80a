// A task belongs to the token that submitted it. To a caller who is held to its
// own tasks, another's looks like one that does not exist.

#ifndef LIB_ACCESS_OWNERSHIP_H_
#define LIB_ACCESS_OWNERSHIP_H_

#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "agentvault/v1/ledger.pb.h"
#include "lib/record/ledger_api.h"

namespace agentvault {

// The `subject` under which the ledger lists a submitter's tasks. Every other
// subject is a hash.
inline std::string SubmitterSubject(const std::string& submitter) {
  return "by:" + submitter;
}

// False too if there is no such task.
absl::StatusOr<bool> IsOwnTask(LogReader& ledger, const std::string& submitter,
                               const std::string& task_id);

// Newest first. It stops at the first error.
absl::Status VisitOwnTasks(
    LedgerApi& ledger, const std::string& submitter,
    const std::function<absl::Status(const v1::TaskEntry&)>& visit);

// The one task that `prefix` fits, among those that the caller's roles let it
// reach with `rpc`. Its errors are those of FindTask.
absl::StatusOr<v1::TaskEntry> FindTaskFor(LedgerApi& ledger,
                                          const v1::Caller& caller,
                                          absl::string_view rpc,
                                          const std::string& prefix);

// Tasks with one subject or memory key supersede, hold back and inform each
// other. This gives a caller who sees only its own tasks a key of its own.
std::string KeyFor(const v1::Caller& caller, const std::string& shared_key);

}  // namespace agentvault

#endif  // LIB_ACCESS_OWNERSHIP_H_
