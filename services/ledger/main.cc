// The ledger service: gRPC in front of Ledger.

#include <unistd.h>

#include <csignal>
#include <memory>

#include "agentvault/v1/ledger.grpc.pb.h"
#include "lib/base/log.h"
#include "lib/provenance/verifier.h"
#include "lib/rpc/guard.h"
#include "lib/rpc/server.h"
#include "services/ledger/ledger.h"

namespace agentvault::ledger {
namespace {

class LedgerService : public v1::Ledger::Service {
 public:
  // If `opened` is an error, every call gets it.
  explicit LedgerService(const absl::StatusOr<std::unique_ptr<Ledger>>& opened)
      : ledger_(opened.ok() ? opened->get() : nullptr),
        guard_("Ledger", [&opened](const std::string& credential) {
          return opened.ok()
                     ? (*opened)->Authenticate(credential, v1::ROLE_LEDGER)
                     : opened.status();
        }) {}

  grpc::Status Append(grpc::ServerContext* context,
                      const v1::AppendRequest* request,
                      v1::AppendResponse* response) override {
    return guard_.Serve(*context, "Append", *response, [&](const v1::Caller&) {
      absl::StatusOr<v1::AppendResponse> appended = ledger_->Append(*request);
      // After a failed write, only a fresh start knows what reached the disk.
      if (!appended.ok() && absl::IsUnavailable(ledger_->health()))
        kill(getpid(), SIGTERM);
      return appended;
    });
  }

  grpc::Status AcquireLease(grpc::ServerContext* context,
                            const v1::AcquireLeaseRequest* request,
                            v1::AcquireLeaseResponse* response) override {
    return guard_.Serve(
        *context, "AcquireLease", *response,
        [&](const v1::Caller&) { return ledger_->AcquireLease(*request); });
  }

  grpc::Status ListCommits(grpc::ServerContext* context,
                           const v1::ListCommitsRequest* request,
                           v1::ListCommitsResponse* response) override {
    return guard_.Serve(
        *context, "ListCommits", *response,
        [&](const v1::Caller&) { return ledger_->ListCommits(*request); });
  }

  grpc::Status GetBlob(grpc::ServerContext* context,
                       const v1::GetBlobRequest* request,
                       v1::Blob* response) override {
    return guard_.Serve(*context, "GetBlob", *response, [&](const v1::Caller&) {
      return ledger_->GetBlob(*request);
    });
  }

  grpc::Status FindTask(grpc::ServerContext* context,
                        const v1::FindTaskRequest* request,
                        v1::TaskEntry* response) override {
    return guard_.Serve(
        *context, "FindTask", *response,
        [&](const v1::Caller&) { return ledger_->FindTask(*request); });
  }

  grpc::Status ListTaskEntries(grpc::ServerContext* context,
                               const v1::ListTaskEntriesRequest* request,
                               v1::ListTaskEntriesResponse* response) override {
    return guard_.Serve(
        *context, "ListTaskEntries", *response,
        [&](const v1::Caller&) { return ledger_->ListTaskEntries(*request); });
  }

  grpc::Status GetInclusionProofs(
      grpc::ServerContext* context,
      const v1::GetInclusionProofsRequest* request,
      v1::GetInclusionProofsResponse* response) override {
    return guard_.Serve(*context, "GetInclusionProofs", *response,
                        [&](const v1::Caller&) {
                          return ledger_->GetInclusionProofs(*request);
                        });
  }

  grpc::Status ListEvidence(grpc::ServerContext* context,
                            const v1::ListEvidenceRequest* request,
                            v1::ListCommitsResponse* response) override {
    return guard_.Serve(*context, "ListEvidence", *response,
                        [&](const v1::Caller&) {
                          return ledger_->reader().ListEvidence(*request);
                        });
  }

  grpc::Status GetCheckpoint(grpc::ServerContext* context,
                             const v1::GetCheckpointRequest* /*request*/,
                             v1::SignedCheckpoint* response) override {
    return guard_.Serve(
        *context, "GetCheckpoint", *response,
        [&](const v1::Caller&) { return ledger_->GetCheckpoint(); });
  }

  grpc::Status GetConsistencyProof(
      grpc::ServerContext* context,
      const v1::GetConsistencyProofRequest* request,
      v1::Proof* response) override {
    return guard_.Serve(
        *context, "GetConsistencyProof", *response, [&](const v1::Caller&) {
          return ledger_->reader().GetConsistencyProof(*request);
        });
  }

  grpc::Status CreateToken(grpc::ServerContext* context,
                           const v1::CreateTokenRequest* request,
                           v1::Token* response) override {
    return guard_.Serve(*context, "CreateToken", *response,
                        [&](const v1::Caller& caller) {
                          return ledger_->CreateToken(*request, caller.name());
                        });
  }

  grpc::Status RevokeToken(grpc::ServerContext* context,
                           const v1::RevokeTokenRequest* request,
                           v1::Token* response) override {
    return guard_.Serve(
        *context, "RevokeToken", *response, [&](const v1::Caller& caller) {
          return ledger_->RevokeToken(request->name(), caller.name());
        });
  }

  grpc::Status ListTokens(grpc::ServerContext* context,
                          const v1::ListTokensRequest* request,
                          v1::ListTokensResponse* response) override {
    return guard_.Serve(
        *context, "ListTokens", *response,
        [&](const v1::Caller&) { return ledger_->tokens().List(*request); });
  }

  grpc::Status Authenticate(grpc::ServerContext* context,
                            const v1::AuthenticateRequest* request,
                            v1::Caller* response) override {
    return guard_.Serve(
        *context, "Authenticate", *response, [&](const v1::Caller& service) {
          auto found =
              ledger_->Authenticate(request->credential(), service.roles(0));
          // UNAUTHENTICATED would be about the calling service itself.
          return found.ok() ? found : NotFound(found.status().message());
        });
  }

  grpc::Status Verify(grpc::ServerContext* context,
                      const v1::VerifyRequest* request,
                      grpc::ServerWriter<v1::VerifyResponse>* writer) override {
    return guard_.Serve(*context, "Verify", [&](const v1::Caller&) {
      v1::VerifyResponse update;
      VerifyOptions options;
      options.task_id = request->task_id();
      options.on_progress = [&](uint64_t checked, uint64_t total) {
        update.mutable_progress()->set_checked(checked);
        update.mutable_progress()->set_total(total);
        return writer->Write(update)
                   ? absl::OkStatus()
                   : absl::CancelledError("the caller has gone");
      };
      ASSIGN_OR_RETURN(const v1::Verdict verdict,
                       agentvault::Verify(*ledger_, options));
      *update.mutable_verdict() = verdict;
      writer->Write(update);
      return absl::OkStatus();
    });
  }

 private:
  Ledger* ledger_;
  Guard guard_;
};

absl::Status Run(const Settings& settings) {
  const absl::StatusOr<std::unique_ptr<Ledger>> ledger = Ledger::Open(settings);
  // A damaged ledger stays up, to tell each caller what is wrong.
  if (!ledger.ok() && !absl::IsDataLoss(ledger.status()))
    return ledger.status();
  const absl::Status health =
      ledger.ok() ? (*ledger)->health() : ledger.status();
  if (!health.ok()) LogError(health.message());
  LedgerService service(ledger);
  RETURN_IF_ERROR(
      ServeUntilStopped(service, settings.ledger, {.healthy = health.ok()}));
  return health.ok() ? (*ledger)->health() : absl::OkStatus();
}

}  // namespace
}  // namespace agentvault::ledger

int main(int argc, char** argv) {
  return agentvault::ServiceMain("ledger", argc, argv, agentvault::ledger::Run);
}
