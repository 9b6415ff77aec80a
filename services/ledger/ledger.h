#ifndef SERVICES_LEDGER_LEDGER_H_
#define SERVICES_LEDGER_LEDGER_H_

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "lib/access/credentials.h"
#include "lib/config/settings.h"
#include "lib/provenance/ledger_api.h"
#include "services/ledger/log/leases.h"
#include "services/ledger/log/sequencer.h"
#include "services/ledger/log/token_table.h"
#include "services/ledger/store/reader.h"

namespace agentvault::ledger {

// The ledger service without gRPC. ledger.proto documents each call.
// Thread-safe.
class Ledger : public LedgerApi {
 public:
  // Imports the bootstrap file on the first start. DataLoss if the store is too
  // damaged to say who may read it.
  static absl::StatusOr<std::unique_ptr<Ledger>> Open(const Settings& settings);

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
  absl::StatusOr<v1::SignedCheckpoint> GetCheckpoint() override {
    return reader_.GetCheckpoint();
  }
  absl::StatusOr<v1::GetInclusionProofsResponse> GetInclusionProofs(
      const v1::GetInclusionProofsRequest& request) override {
    return reader_.GetInclusionProofs(request);
  }

  // Takes a token, or a service's pass that is addressed to `audience`.
  absl::StatusOr<v1::Caller> Authenticate(const std::string& credential,
                                          v1::Role audience);

  absl::StatusOr<v1::Token> CreateToken(const v1::CreateTokenRequest& request,
                                        const std::string& admin);
  absl::StatusOr<v1::Token> RevokeToken(const std::string& name,
                                        const std::string& admin);

  const Reader& reader() const { return reader_; }
  const TokenTable& tokens() const { return tokens_; }
  // Why it takes no appends, if it does not.
  absl::Status health() const { return sequencer_->health(); }

 private:
  Ledger(std::unique_ptr<Store> store, SigningKey key, Path provenance_log);

  absl::Status Start(const Settings& settings);
  absl::Status LoadTokens();
  absl::StatusOr<Batch> CollectBlobs(const v1::AppendRequest& request,
                                     const v1::Commit& commit) const;
  absl::StatusOr<Pass> OpenPass(const std::string& credential);
  void OnCommit(const Record& record);

  const std::unique_ptr<Store> store_;
  const SigningKey key_;
  const Path provenance_log_;
  const Reader reader_;
  Leases leases_;
  TokenTable tokens_;
  std::unique_ptr<Sequencer> sequencer_;

  std::mutex token_change_mutex_;
  std::mutex passes_mutex_;
  // Checking a signature costs as much as the rest of a call.
  std::map<std::string, Pass> opened_passes_;
};

}  // namespace agentvault::ledger

#endif  // SERVICES_LEDGER_LEDGER_H_
