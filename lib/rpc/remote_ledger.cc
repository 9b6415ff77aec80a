#include "lib/rpc/remote_ledger.h"

#include <utility>

#include "agentvault/v1/ledger.grpc.pb.h"
#include "lib/rpc/client.h"

namespace agentvault {
namespace {

class GrpcLedger : public RemoteLedger {
 public:
  GrpcLedger(const Address& address, CredentialSource credentials,
             const TlsFiles& tls)
      : peer_("ledger", address, std::move(credentials), tls),
        stub_(peer_.channel()) {}

  absl::StatusOr<v1::AppendResponse> Append(
      const v1::AppendRequest& request) override {
    return peer_.Call(stub_, &Stub::Append, request);
  }
  absl::StatusOr<v1::AcquireLeaseResponse> AcquireLease(
      const v1::AcquireLeaseRequest& request) override {
    return peer_.Call(stub_, &Stub::AcquireLease, request);
  }
  absl::StatusOr<v1::ListCommitsResponse> ListCommits(
      const v1::ListCommitsRequest& request) override {
    return peer_.Call(stub_, &Stub::ListCommits, request);
  }
  absl::StatusOr<v1::Blob> GetBlob(const v1::GetBlobRequest& request) override {
    return peer_.Call(stub_, &Stub::GetBlob, request);
  }
  absl::StatusOr<v1::TaskEntry> FindTask(
      const v1::FindTaskRequest& request) override {
    return peer_.Call(stub_, &Stub::FindTask, request);
  }
  absl::StatusOr<v1::ListTaskEntriesResponse> ListTaskEntries(
      const v1::ListTaskEntriesRequest& request) override {
    return peer_.Call(stub_, &Stub::ListTaskEntries, request);
  }
  absl::StatusOr<v1::GetInclusionProofsResponse> GetInclusionProofs(
      const v1::GetInclusionProofsRequest& request) override {
    return peer_.Call(stub_, &Stub::GetInclusionProofs, request);
  }
  absl::StatusOr<v1::ListCommitsResponse> ListEvidence(
      const v1::ListEvidenceRequest& request) override {
    return peer_.Call(stub_, &Stub::ListEvidence, request);
  }
  absl::StatusOr<v1::GetTalliesResponse> GetTallies(
      const v1::GetTalliesRequest& request) override {
    return peer_.Call(stub_, &Stub::GetTallies, request);
  }
  absl::StatusOr<v1::Token> CreateToken(
      const v1::CreateTokenRequest& request) override {
    return peer_.Call(stub_, &Stub::CreateToken, request);
  }
  absl::StatusOr<v1::Token> RevokeToken(
      const v1::RevokeTokenRequest& request) override {
    return peer_.Call(stub_, &Stub::RevokeToken, request);
  }
  absl::StatusOr<v1::ListTokensResponse> ListTokens(
      const v1::ListTokensRequest& request) override {
    return peer_.Call(stub_, &Stub::ListTokens, request);
  }
  absl::StatusOr<v1::SignedCheckpoint> GetCheckpoint(
      const v1::GetCheckpointRequest& request) override {
    return peer_.Call(stub_, &Stub::GetCheckpoint, request);
  }
  absl::StatusOr<v1::GetBlobsResponse> GetBlobs(
      const v1::GetBlobsRequest& request) override {
    return peer_.Call(stub_, &Stub::GetBlobs, request);
  }
  absl::StatusOr<v1::Proof> GetConsistencyProof(
      const v1::GetConsistencyProofRequest& request) override {
    return peer_.Call(stub_, &Stub::GetConsistencyProof, request);
  }
  absl::StatusOr<v1::Range> FindRange(const v1::TimeRange& request) override {
    return peer_.Call(stub_, &Stub::FindRange, request);
  }
  absl::StatusOr<v1::EraseResponse> Erase(
      const v1::EraseRequest& request) override {
    return peer_.Call(stub_, &Stub::Erase, request, kLongDeadline);
  }
  absl::StatusOr<v1::LedgerStatus> GetLedgerStatus() override {
    return peer_.Call(stub_, &Stub::GetLedgerStatus,
                      v1::GetLedgerStatusRequest());
  }

  absl::Status Export(const v1::ExportRequest& request,
                      const ChunkSink& sink) override {
    const auto context = peer_.NewContext(kLongDeadline);
    return Drain(*context, *stub_.Export(context.get(), request), sink);
  }

  absl::Status Backup(const ChunkSink& sink) override {
    const auto context = peer_.NewContext(kLongDeadline);
    return Drain(*context, *stub_.Backup(context.get(), {}), sink);
  }

  absl::StatusOr<v1::Caller> Authenticate(
      const std::string& credential) override {
    v1::AuthenticateRequest request;
    request.set_credential(credential);
    absl::StatusOr<v1::Caller> caller =
        peer_.Call(stub_, &Stub::Authenticate, request);
    if (absl::IsNotFound(caller.status())) {
      return absl::UnauthenticatedError(caller.status().message());
    }
    if (absl::IsUnauthenticated(caller.status())) {
      return Unavailable("the ledger did not accept this service's token: ",
                         caller.status().message());
    }
    return caller;
  }

 private:
  using Stub = v1::Ledger::Stub;

  static constexpr Millis kLongDeadline = std::chrono::hours(6);

  absl::Status Drain(grpc::ClientContext& context,
                     grpc::ClientReader<v1::FileChunk>& stream,
                     const ChunkSink& sink) const {
    absl::Status taken;
    for (v1::FileChunk chunk; taken.ok() && stream.Read(&chunk);) {
      taken = sink(chunk);
    }
    if (!taken.ok()) context.TryCancel();
    taken.Update(peer_.ToStatus(context, stream.Finish()));
    return taken;
  }

  Peer peer_;
  Stub stub_;
};

}  // namespace

std::unique_ptr<RemoteLedger> RemoteLedger::Connect(
    const Address& address, CredentialSource credentials, const TlsFiles& tls) {
  return std::make_unique<GrpcLedger>(address, std::move(credentials), tls);
}

}  // namespace agentvault
