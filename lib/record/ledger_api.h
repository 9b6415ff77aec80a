#ifndef LIB_RECORD_LEDGER_API_H_
#define LIB_RECORD_LEDGER_API_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "agentvault/v1/ledger.pb.h"
#include "lib/base/time.h"
#include "lib/record/commit.h"

namespace agentvault {

// What an auditor reads: a ledger, or a receipt that stands in for one.
// ledger.proto documents each call and its errors. Thread-safe.
class LogReader {
 public:
  virtual ~LogReader() = default;

  virtual absl::StatusOr<v1::SignedCheckpoint> GetCheckpoint(
      const v1::GetCheckpointRequest& request) = 0;
  virtual absl::StatusOr<v1::ListCommitsResponse> ListCommits(
      const v1::ListCommitsRequest& request) = 0;
  virtual absl::StatusOr<v1::GetBlobsResponse> GetBlobs(
      const v1::GetBlobsRequest& request) = 0;
  virtual absl::StatusOr<v1::GetInclusionProofsResponse> GetInclusionProofs(
      const v1::GetInclusionProofsRequest& request) = 0;
  virtual absl::StatusOr<v1::Proof> GetConsistencyProof(
      const v1::GetConsistencyProofRequest& request) = 0;
  virtual absl::StatusOr<v1::TaskEntry> FindTask(
      const v1::FindTaskRequest& request) = 0;
  virtual absl::StatusOr<v1::Range> FindRange(const v1::TimeRange& request) = 0;
};

// The ledger, in this process or across gRPC.
class LedgerApi : public LogReader {
 public:
  virtual absl::StatusOr<v1::AppendResponse> Append(
      const v1::AppendRequest& request) = 0;
  virtual absl::StatusOr<v1::AcquireLeaseResponse> AcquireLease(
      const v1::AcquireLeaseRequest& request) = 0;
  virtual absl::StatusOr<v1::Blob> GetBlob(
      const v1::GetBlobRequest& request) = 0;
  virtual absl::StatusOr<v1::ListTaskEntriesResponse> ListTaskEntries(
      const v1::ListTaskEntriesRequest& request) = 0;
};

// What people see in place of a blob that was erased.
inline constexpr const char* kErased = "[erased]";

// The whole id of the one task that `prefix` fits.
absl::StatusOr<std::string> ResolveTaskId(LogReader& ledger,
                                          const std::string& prefix);

// Visits a topic's commits from `start` on, and stops at the first error. If
// there are none yet, waits up to `wait` for one.
absl::Status ReadTopic(LogReader& ledger, const std::string& topic,
                       const std::function<absl::Status(Record)>& visit,
                       uint64_t start = 0, Millis wait = Millis(0));

// The content, checked against its hash: DataLoss if it does not match or is
// missing. A reference that is not set gives "", and an erased blob nothing.
absl::StatusOr<std::optional<std::string>> ReadBlobIfKept(
    LedgerApi& ledger, const std::string& task_id,
    const v1::BlobRef& reference);
// The same, for showing: an erased blob gives kErased.
absl::StatusOr<std::string> ReadBlob(LedgerApi& ledger,
                                     const std::string& task_id,
                                     const v1::BlobRef& reference);

}  // namespace agentvault

#endif  // LIB_RECORD_LEDGER_API_H_
