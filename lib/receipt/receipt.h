#ifndef LIB_RECEIPT_RECEIPT_H_
#define LIB_RECEIPT_RECEIPT_H_

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "lib/audit/verifier.h"
#include "lib/base/files.h"
#include "lib/base/unique_fd.h"
#include "lib/receipt/envelope.h"
#include "lib/record/ledger_api.h"

namespace agentvault {

// A receipt's file, read as if it were the ledger that wrote it. Memory holds
// only where each line is.
class Receipt : public LogReader {
 public:
  // InvalidArgument if the file is no receipt or is past a limit, and a fault
  // (fault.h) if it starts as one and is malformed.
  static absl::StatusOr<std::unique_ptr<Receipt>> Open(const Path& file);

  // Checks the commits as Verify does, then that the ledger signed exactly this
  // file. The receipt says what is covered; `options.task_id` must fit that.
  absl::StatusOr<v1::Verdict> Check(VerifyOptions options);

  absl::StatusOr<v1::SignedCheckpoint> GetCheckpoint(
      const v1::GetCheckpointRequest& request) override;
  absl::StatusOr<v1::ListCommitsResponse> ListCommits(
      const v1::ListCommitsRequest& request) override;
  absl::StatusOr<v1::GetBlobsResponse> GetBlobs(
      const v1::GetBlobsRequest& request) override;
  absl::StatusOr<v1::GetInclusionProofsResponse> GetInclusionProofs(
      const v1::GetInclusionProofsRequest& request) override;
  absl::StatusOr<v1::Proof> GetConsistencyProof(
      const v1::GetConsistencyProofRequest& request) override;
  absl::StatusOr<v1::TaskEntry> FindTask(
      const v1::FindTaskRequest& request) override;
  absl::StatusOr<v1::Range> FindRange(const v1::TimeRange& request) override;

 private:
  struct Line {
    uint64_t offset;
    uint32_t size;
    bool unread;  // A commit or a blob that no check has asked for.
  };
  // Positions, and the indexes of their lines.
  using Listing = std::vector<std::pair<uint64_t, uint32_t>>;

  explicit Receipt(UniqueFd file) : file_(std::move(file)) {}

  absl::Status Scan();
  absl::Status Index(absl::string_view text, uint64_t offset);
  absl::StatusOr<v1::ReceiptLine> Read(uint32_t index);
  absl::Status CheckEnvelope(const std::string& expected);

  const UniqueFd file_;
  std::mutex mutex_;  // Guards `unread`.
  std::vector<Line> lines_;
  std::map<std::string, Listing> commits_;  // By topic.
  absl::flat_hash_map<uint64_t, uint32_t> blobs_;
  absl::flat_hash_map<uint64_t, uint32_t> inclusions_;
  std::map<std::pair<uint64_t, uint64_t>, uint32_t> consistencies_;
  std::map<std::string, uint32_t> cosigned_;
  std::string lines_hash_;
  Envelope envelope_;
  v1::ReceiptPredicate predicate_;
};

}  // namespace agentvault

#endif  // LIB_RECEIPT_RECEIPT_H_
