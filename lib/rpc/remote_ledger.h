#ifndef LIB_RPC_REMOTE_LEDGER_H_
#define LIB_RPC_REMOTE_LEDGER_H_

#include <memory>

#include "lib/access/credentials.h"
#include "lib/config/settings.h"
#include "lib/record/ledger_api.h"

namespace agentvault {

// The ledger across gRPC, with the calls that only a remote caller makes.
class RemoteLedger : public LedgerApi {
 public:
  // Connects when first used.
  static std::unique_ptr<RemoteLedger> Connect(const Address& address,
                                               CredentialSource credentials,
                                               const TlsFiles& tls = {});

  // Unauthenticated if `credential` is not good for this service.
  virtual absl::StatusOr<v1::Caller> Authenticate(
      const std::string& credential) = 0;
  virtual absl::StatusOr<v1::ListCommitsResponse> ListEvidence(
      const v1::ListEvidenceRequest& request) = 0;
  virtual absl::StatusOr<v1::GetTalliesResponse> GetTallies(
      const v1::GetTalliesRequest& request) = 0;
  virtual absl::StatusOr<v1::Token> CreateToken(
      const v1::CreateTokenRequest& request) = 0;
  virtual absl::StatusOr<v1::Token> RevokeToken(
      const v1::RevokeTokenRequest& request) = 0;
  virtual absl::StatusOr<v1::ListTokensResponse> ListTokens(
      const v1::ListTokensRequest& request) = 0;

  virtual absl::StatusOr<v1::LedgerStatus> GetLedgerStatus() = 0;
  virtual absl::StatusOr<v1::EraseResponse> Erase(
      const v1::EraseRequest& request) = 0;

  // An error from the sink ends the call.
  using ChunkSink = std::function<absl::Status(const v1::FileChunk&)>;
  virtual absl::Status Export(const v1::ExportRequest& request,
                              const ChunkSink& sink) = 0;
  virtual absl::Status Backup(const ChunkSink& sink) = 0;

  Authenticator AsAuthenticator() {
    return [this](const std::string& text) { return Authenticate(text); };
  }
};

}  // namespace agentvault

#endif  // LIB_RPC_REMOTE_LEDGER_H_
