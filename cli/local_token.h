// keys/local.token, which is the owner's admin token, and how the root key
// replaces it.

#ifndef CLI_LOCAL_TOKEN_H_
#define CLI_LOCAL_TOKEN_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/invocation.h"
#include "lib/crypto/crypto.h"
#include "lib/rpc/remote_ledger.h"

namespace agentvault::cli {

absl::StatusOr<std::vector<v1::Token>> ListAllTokens(RemoteLedger& ledger);

// NotFound if the file is missing, or holds anything but a token.
absl::StatusOr<std::string> ReadTokenFile(const Path& file);

// This home's ledger. The root may manage its tokens, and ask for its status.
absl::StatusOr<std::unique_ptr<RemoteLedger>> ConnectAsRoot(
    const Invocation& invocation, const SigningKey& root);

struct RenewedToken {
  std::string Describe(const Settings& settings) const;

  std::string name;
  std::vector<std::string> revoked;
};

// Revokes the tokens that the file held before, since someone may have found
// them. With no `root_file`, the root key must be in the home.
absl::StatusOr<RenewedToken> RenewLocalToken(const Invocation& invocation,
                                             const Path& root_file = {});

// Renews it first, and says so, if it is lost.
absl::StatusOr<std::string> LocalToken(const Invocation& invocation);

// Adds the remedy to an error that says that the local token was refused.
absl::Status AdviseOnLocalToken(const Invocation& invocation,
                                const absl::Status& error);

}  // namespace agentvault::cli

#endif  // CLI_LOCAL_TOKEN_H_
