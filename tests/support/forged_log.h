#ifndef TESTS_SUPPORT_FORGED_LOG_H_
#define TESTS_SUPPORT_FORGED_LOG_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "lib/base/status.h"
#include "lib/record/ledger_api.h"
#include "services/ledger/store/reader.h"
#include "services/ledger/store/store.h"
#include "tests/support/must.h"
#include "tests/support/test_ledger.h"

namespace agentvault::testing {

// A store in the hands of a dishonest operator, who has every key and serves it
// with no checks.
class ForgedLog : public LogReader {
 public:
  // Closes `honest`, which must outlive it, and takes over its store.
  explicit ForgedLog(TestLedger& honest);

  std::vector<v1::SignedCommit> Commits() const;
  // Replaces the history, and signs a tree and a checkpoint that fit it.
  void Rewrite(const std::vector<v1::SignedCommit>& commits);
  // Adds to the history, in the same way. Returns the position.
  uint64_t Smuggle(const v1::AppendRequest& request);

  // These change one row, and nothing that follows from it.
  std::string Get(const ledger::Key& key) const {
    return Must(store_->Get(key));
  }
  void Put(const ledger::Key& key, const std::optional<std::string>& value);
  std::vector<ledger::Row> Rows(ledger::Table table) const;

  absl::StatusOr<v1::SignedCheckpoint> GetCheckpoint(
      const v1::GetCheckpointRequest& request) override {
    if (request.witness().empty()) return reader_.GetCheckpoint();
    if (cosigned.note().empty()) return NotFound("no cosignature");
    return cosigned;
  }
  absl::StatusOr<v1::ListCommitsResponse> ListCommits(
      const v1::ListCommitsRequest& request) override {
    return reader_.ListCommits(request);
  }
  absl::StatusOr<v1::GetBlobsResponse> GetBlobs(
      const v1::GetBlobsRequest& request) override {
    return reader_.GetBlobs(request);
  }
  absl::StatusOr<v1::GetInclusionProofsResponse> GetInclusionProofs(
      const v1::GetInclusionProofsRequest& request) override {
    return reader_.GetInclusionProofs(request);
  }
  absl::StatusOr<v1::Proof> GetConsistencyProof(
      const v1::GetConsistencyProofRequest& request) override {
    return reader_.GetConsistencyProof(request);
  }
  absl::StatusOr<v1::TaskEntry> FindTask(
      const v1::FindTaskRequest& request) override {
    return reader_.FindTask(request);
  }
  absl::StatusOr<v1::Range> FindRange(const v1::TimeRange& request) override {
    return reader_.FindRange(request);
  }

  // What it claims that any witness has cosigned.
  v1::SignedCheckpoint cosigned;

 private:
  const TestLedger& honest_;
  std::unique_ptr<ledger::Store> store_;
  ledger::Reader reader_;
};

ledger::Key CommitKey(uint64_t position);

}  // namespace agentvault::testing

#endif  // TESTS_SUPPORT_FORGED_LOG_H_
