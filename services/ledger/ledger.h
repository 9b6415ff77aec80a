#ifndef SERVICES_LEDGER_LEDGER_H_
#define SERVICES_LEDGER_LEDGER_H_

#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "lib/access/credentials.h"
#include "lib/audit/verifier.h"
#include "lib/config/settings.h"
#include "lib/record/ledger_api.h"
#include "services/ledger/log/leases.h"
#include "services/ledger/log/provenance_log.h"
#include "services/ledger/log/sequencer.h"
#include "services/ledger/log/token_table.h"
#include "services/ledger/maintenance/eraser.h"
#include "services/ledger/maintenance/rollback_guard.h"
#include "services/ledger/maintenance/witness_client.h"
#include "services/ledger/store/reader.h"
#include "services/ledger/store/tallies.h"

namespace agentvault::ledger {

// The ledger service without gRPC. ledger.proto documents each call.
// Thread-safe.
class Ledger : public LedgerApi {
 public:
  // Imports the bootstrap file on the first start. DataLoss if the database is
  // too damaged to authenticate callers.
  static absl::StatusOr<std::unique_ptr<Ledger>> Open(
      const Settings& settings, rocksdb::Env* disk = nullptr);

  absl::StatusOr<v1::AppendResponse> Append(
      const v1::AppendRequest& request) override;
  absl::StatusOr<v1::ListCommitsResponse> ListCommits(
      const v1::ListCommitsRequest& request) override;
  absl::StatusOr<v1::AcquireLeaseResponse> AcquireLease(
      const v1::AcquireLeaseRequest& request) override {
    return leases_.Acquire(request);
  }
  absl::StatusOr<v1::Blob> GetBlob(const v1::GetBlobRequest& request) override {
    return reader_.GetBlob(request.task_id(), request.hash());
  }
  absl::StatusOr<v1::TaskEntry> FindTask(
      const v1::FindTaskRequest& request) override {
    return reader_.FindTask(request);
  }
  absl::StatusOr<v1::ListTaskEntriesResponse> ListTaskEntries(
      const v1::ListTaskEntriesRequest& request) override {
    return reader_.ListTaskEntries(request);
  }
  absl::StatusOr<v1::SignedCheckpoint> GetCheckpoint(
      const v1::GetCheckpointRequest& request) override;
  absl::StatusOr<v1::GetBlobsResponse> GetBlobs(
      const v1::GetBlobsRequest& request) override {
    return reader_.GetBlobs(request);
  }
  absl::StatusOr<v1::Range> FindRange(const v1::TimeRange& request) override {
    return reader_.FindRange(request);
  }
  absl::StatusOr<v1::Proof> GetConsistencyProof(
      const v1::GetConsistencyProofRequest& request) override {
    return reader_.GetConsistencyProof(request);
  }
  absl::StatusOr<v1::GetInclusionProofsResponse> GetInclusionProofs(
      const v1::GetInclusionProofsRequest& request) override {
    return reader_.GetInclusionProofs(request);
  }

  // Append, with no thread waiting for the disk. If it returns OK, `done` gets
  // the outcome, and `request` must last until then.
  absl::Status StartAppend(const v1::AppendRequest& request,
                           Sequencer::Done done);

  // Accepts a user's token, or a service token addressed to `audience`.
  absl::StatusOr<v1::Caller> Authenticate(const std::string& credential,
                                          v1::Role audience);

  absl::StatusOr<v1::Token> CreateToken(const v1::CreateTokenRequest& request,
                                        const std::string& admin);
  absl::StatusOr<v1::Token> RevokeToken(const std::string& name,
                                        const std::string& admin);

  // Damage that it finds stops appends.
  absl::StatusOr<v1::Verdict> Verify(const VerifyOptions& options);
  absl::Status Export(const v1::ExportRequest& request, const ByteSink& sink);
  // Calls `sink` with a file's name and a chunk of its content.
  absl::Status Backup(
      const std::function<absl::Status(const std::string&, absl::string_view)>&
          sink);
  absl::StatusOr<v1::GetTalliesResponse> GetTallies(
      const v1::GetTalliesRequest& request) const {
    return ReadTallies(*store_, request);
  }
  v1::LedgerStatus GetStatus() const;

  uint64_t size() const { return sequencer_->size(); }
  absl::StatusOr<v1::EraseResponse> Erase(const v1::EraseRequest& request,
                                          const std::string& admin);
  Eraser& eraser() { return eraser_; }

  const Reader& reader() const { return reader_; }
  const TokenTable& tokens() const { return tokens_; }
  // An error while appends are refused.
  absl::Status health() const { return sequencer_->health(); }

  // The rest is for BackgroundJobs.
  // After a failed write, accepts writes again if the disk has free space.
  absl::Status Recover();
  absl::Status RepairProvenanceLog(const std::stop_token& stop = {});
  absl::Status SaveLatestCheckpoint() { return rollback_guard_->SaveLatest(); }
  const Settings& settings() const { return settings_; }
  Store& store() { return *store_; }
  ProvenanceLog& provenance_log() { return provenance_log_; }
  std::list<WitnessClient>& witnesses() { return witnesses_; }

 private:
  Ledger(const Settings& settings, std::unique_ptr<Store> store, KeyFile key);

  absl::Status Start();
  absl::Status LoadTokens();
  absl::StatusOr<Batch> CollectBlobs(const v1::AppendRequest& request,
                                     const v1::Commit& commit) const;
  absl::StatusOr<Pass> OpenServiceToken(const std::string& credential);
  void OnCommit(const Record& record);

  const Settings settings_;
  const std::unique_ptr<Store> store_;
  const KeyFile key_;
  const Reader reader_;
  Leases leases_;
  TokenTable tokens_;
  ProvenanceLog provenance_log_;
  Eraser eraser_;
  std::unique_ptr<Sequencer> sequencer_;
  std::unique_ptr<RollbackGuard> rollback_guard_;
  std::list<WitnessClient> witnesses_;

  std::mutex token_change_mutex_;
  std::mutex service_tokens_mutex_;
  // Checking a signature costs as much as the rest of a call.
  std::map<std::string, Pass> verified_service_tokens_;
};

}  // namespace agentvault::ledger

#endif  // SERVICES_LEDGER_LEDGER_H_
