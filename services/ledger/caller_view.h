#ifndef SERVICES_LEDGER_CALLER_VIEW_H_
#define SERVICES_LEDGER_CALLER_VIEW_H_

#include <string>

#include "absl/status/statusor.h"
#include "agentvault/v1/ledger.pb.h"
#include "services/ledger/ledger.h"

namespace agentvault::ledger {

// The ledger's read calls, restricted to what one authenticated caller may see.
// A submitter sees its own tasks and the keys that verify them. Anyone else's
// task appears not to exist. Both arguments must outlive it.
class CallerView {
 public:
  CallerView(Ledger& ledger, const v1::Caller& caller)
      : ledger_(ledger), caller_(caller) {}

  absl::StatusOr<v1::ListCommitsResponse> ListCommits(
      v1::ListCommitsRequest request) const;
  absl::StatusOr<v1::ListCommitsResponse> ListEvidence(
      v1::ListEvidenceRequest request) const;
  absl::StatusOr<v1::Blob> GetBlob(v1::GetBlobRequest request) const;
  absl::StatusOr<v1::GetBlobsResponse> GetBlobs(
      const v1::GetBlobsRequest& request) const;
  absl::StatusOr<v1::TaskEntry> FindTask(
      const v1::FindTaskRequest& request) const;
  absl::StatusOr<v1::ListTaskEntriesResponse> ListTaskEntries(
      v1::ListTaskEntriesRequest request) const;

  // The `task_id` to verify or export, where "" means a range of the log.
  absl::StatusOr<std::string> ScopeOf(const std::string& task_id) const;
  // PermissionDenied unless it may read the blobs of that scope.
  absl::Status CheckMayReadContent(const std::string& task_id) const;

 private:
  bool SeesAllCommits() const;
  // `task_id` if the task is the caller's, and otherwise an id that no task
  // has.
  absl::StatusOr<std::string> OwnOrAbsent(const std::string& task_id) const;
  absl::StatusOr<std::string> BlobOwner(const std::string& task_id) const;
  absl::Status OnlyOwnTasks() const;

  Ledger& ledger_;
  const v1::Caller& caller_;
};

}  // namespace agentvault::ledger

#endif  // SERVICES_LEDGER_CALLER_VIEW_H_
