// What goes after "Bearer ". People present tokens. A service presents a pass:
// a short-lived statement, signed with its role's key and addressed to one
// other service, so that whoever receives it cannot use it anywhere else.

#ifndef LIB_ACCESS_CREDENTIALS_H_
#define LIB_ACCESS_CREDENTIALS_H_

#include <cstdint>
#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "agentvault/v1/ledger.pb.h"
#include "lib/crypto/crypto.h"
#include "lib/crypto/key_file.h"

namespace agentvault {

// Gives the credential for the next call. Thread-safe.
using CredentialSource = std::function<std::string()>;

// Says who presented a credential, or Unauthenticated. Thread-safe.
using Authenticator =
    std::function<absl::StatusOr<v1::Caller>(const std::string& credential)>;

std::string NewToken();

// Unauthenticated, for a token that this log never granted. Unlike one that was
// revoked, it may be replaced unasked. It keeps its type across gRPC.
absl::Status UnknownTokenError();
bool IsUnknownToken(const absl::Status& status);

// Makes passes, and reuses each for half of its life.
CredentialSource PassesFor(v1::Role audience, KeyFile key);

struct Pass {
  static bool LooksLike(absl::string_view credential);
  // Checks the signature, and nothing else. Unauthenticated if it is bad.
  static absl::StatusOr<Pass> Open(absl::string_view credential);

  std::string Sign(const SigningKey& signer) const;

  std::string key;       // Set by Open.
  std::string audience;  // A role's name.
  int64_t expiry = 0;    // POSIX seconds.
};

// Authenticates the value of an Authorization header, and authorizes `rpc`.
absl::StatusOr<v1::Caller> Admit(const Authenticator& authenticate,
                                 absl::string_view authorization,
                                 absl::string_view rpc);

}  // namespace agentvault

#endif  // LIB_ACCESS_CREDENTIALS_H_
