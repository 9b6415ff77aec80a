#ifndef LIB_AUDIT_COMMIT_CHECKER_H_
#define LIB_AUDIT_COMMIT_CHECKER_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "absl/container/flat_hash_set.h"
#include "absl/numeric/int128.h"
#include "absl/status/statusor.h"
#include "lib/audit/anchor.h"
#include "lib/audit/blob_checker.h"
#include "lib/audit/verifier.h"
#include "lib/record/commit.h"
#include "lib/record/ledger_api.h"
#include "lib/task/trail.h"

namespace agentvault {

// Takes commits in the order of the log, and checks who signed each, what it
// follows from, and its blobs. Its arguments must outlive it.
class CommitChecker {
 public:
  // The first commit will be at `start` or later. A task's commits before that
  // are fetched and proved when they are needed.
  CommitChecker(LogReader& log, Anchor& anchor, const VerifyOptions& options,
                uint64_t start, v1::Verdict& verdict);

  // The caller shows that it is in the log.
  absl::Status Add(const v1::LogEntry& entry, const Record& record);

  // Checks the blobs that are waiting.
  absl::Status Flush() { return blobs_.Flush(); }

  absl::Status Finish();

 private:
  struct Task {
    Trail trail;
    std::set<std::string> blobs;
  };

  absl::Status AddToTask(const Record& record);
  absl::Status ReadEarlier(const std::string& task_id, Task& task);
  absl::Status Conclude(const Trail& trail);
  absl::Status Link(const Record& record, Trail& trail);

  LogReader& log_;
  Anchor& anchor_;
  const VerifyOptions& options_;
  const uint64_t start_;
  v1::Verdict& verdict_;
  BlobChecker blobs_;
  // Memory follows the tasks in flight, plus 16 bytes for each that is closed.
  std::map<std::string, Task> tasks_;
  absl::flat_hash_set<absl::uint128> closed_;
  std::set<std::string> log_blobs_;
};

}  // namespace agentvault

#endif  // LIB_AUDIT_COMMIT_CHECKER_H_
