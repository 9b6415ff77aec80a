#ifndef SERVICES_LEDGER_STORE_READER_H_
#define SERVICES_LEDGER_STORE_READER_H_

#include <cstdint>
#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "agentvault/v1/ledger.pb.h"
#include "lib/tlog/merkle.h"
#include "lib/tlog/signed_note.h"
#include "services/ledger/store/store.h"

namespace agentvault::ledger {

// Answers the read calls of ledger.proto from the database. Thread-safe.
class Reader {
 public:
  explicit Reader(const Store& store) : store_(store) {}

  // Never waits.
  absl::StatusOr<v1::ListCommitsResponse> ListCommits(
      const v1::ListCommitsRequest& request) const;
  absl::StatusOr<v1::ListCommitsResponse> ListEvidence(
      const v1::ListEvidenceRequest& request) const;
  absl::StatusOr<v1::Blob> GetBlob(const std::string& task_id,
                                   const std::string& hash) const;
  absl::StatusOr<v1::GetBlobsResponse> GetBlobs(
      const v1::GetBlobsRequest& request) const;
  absl::StatusOr<v1::Range> FindRange(const v1::TimeRange& request) const;
  absl::StatusOr<v1::TaskEntry> FindTask(
      const v1::FindTaskRequest& request) const;
  absl::StatusOr<v1::ListTaskEntriesResponse> ListTaskEntries(
      const v1::ListTaskEntriesRequest& request) const;
  absl::StatusOr<v1::SignedCheckpoint> GetCheckpoint() const;
  absl::StatusOr<v1::GetInclusionProofsResponse> GetInclusionProofs(
      const v1::GetInclusionProofsRequest& request) const;
  absl::StatusOr<v1::Proof> GetConsistencyProof(
      const v1::GetConsistencyProofRequest& request) const;

  // The latest checkpoint's content, and its note too if `note` is given.
  absl::StatusOr<Checkpoint> ReadCheckpoint(
      v1::SignedCheckpoint* note = nullptr) const;
  // The entry has no commit if the database has lost it.
  absl::StatusOr<v1::LogEntry> EntryAt(uint64_t position) const;
  merkle::NodeReader Nodes() const;

 private:
  absl::StatusOr<v1::BlobResult> FindBlob(const std::string& task_id,
                                          const std::string& hash) const;
  absl::StatusOr<v1::TaskEntry> TaskById(const std::string& task_id) const;
  absl::StatusOr<v1::ListTaskEntriesResponse> ListTasksAbout(
      v1::ListTaskEntriesRequest request, const std::string& since) const;

  const Store& store_;
};

// The rows to return for a request's `page_size`.
size_t PageSize(uint32_t requested);

// A page token is the name of the next row, made opaque.
std::string MakePageToken(const std::string& name);
absl::StatusOr<std::string> OpenPageToken(const std::string& token);

}  // namespace agentvault::ledger

#endif  // SERVICES_LEDGER_STORE_READER_H_
