#include "lib/access/credentials.h"

#include <algorithm>
#include <ctime>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/cord.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "lib/access/roles.h"
#include "lib/base/proto_json.h"
#include "lib/base/status.h"

namespace agentvault {
namespace {

constexpr absl::string_view kUnknownToken = "agentvault.UnknownToken";

// A commit starts with '{', so a commit's signature is never valid for a
// service token.
constexpr absl::string_view kPassPrefix = "avpass1.";
constexpr int64_t kPassSeconds = 600;

}  // namespace

absl::Status UnknownTokenError() {
  absl::Status status = absl::UnauthenticatedError("the token is not known");
  status.SetPayload(kUnknownToken, absl::Cord());
  return status;
}

bool IsUnknownToken(const absl::Status& status) {
  return status.GetPayload(kUnknownToken).has_value();
}

std::string NewToken() {
  return "avt_" + absl::BytesToHexString(RandomBytes(32));
}

CredentialSource PassesFor(v1::Role audience, KeyFile key) {
  struct Current {
    std::mutex mutex;
    int64_t expiry = 0;
    std::string signer;
    std::string text;
  };
  return
      [audience, key = std::move(key), current = std::make_shared<Current>()] {
        const std::scoped_lock lock(current->mutex);
        const SigningKey signer = key.Current();
        // Either way, in case the clock was set back.
        if (const int64_t expiry = std::time(nullptr) + kPassSeconds;
            std::abs(expiry - current->expiry) > kPassSeconds / 2 ||
            signer.public_key().bytes() != current->signer) {
          current->expiry = expiry;
          current->signer = signer.public_key().bytes();
          current->text = Pass{"", NameOf(audience), expiry}.Sign(signer);
        }
        return current->text;
      };
}

bool Pass::LooksLike(absl::string_view credential) {
  return absl::StartsWith(credential, kPassPrefix);
}

std::string Pass::Sign(const SigningKey& signer) const {
  const std::string claim = absl::StrCat(
      kPassPrefix, signer.public_key().ToString(), ".", audience, ".", expiry);
  return absl::StrCat(claim, ".", absl::Base64Escape(signer.Sign(claim)));
}

absl::StatusOr<Pass> Pass::Open(absl::string_view credential) {
  const std::vector<std::string> parts = absl::StrSplit(credential, '.');
  Pass pass;
  if (LooksLike(credential) && parts.size() == 5 &&
      absl::SimpleAtoi(parts[3], &pass.expiry)) {
    pass.key = parts[1];
    pass.audience = parts[2];
    const auto signer = PublicKey::Parse(pass.key);
    const auto signature = DecodeBase64(parts[4]);
    if (signer.ok() && signature.ok() &&
        signer->Verify(credential.substr(0, credential.rfind('.')),
                       *signature)) {
      return pass;
    }
  }
  return absl::UnauthenticatedError("the service token is not validly signed");
}

absl::StatusOr<v1::Caller> Admit(const Authenticator& authenticate,
                                 absl::string_view authorization,
                                 absl::string_view rpc) {
  constexpr absl::string_view kScheme = "bearer ";
  constexpr size_t kMaxHeaderBytes = 1024;
  if (!absl::StartsWithIgnoreCase(authorization, kScheme) ||
      authorization.size() > kMaxHeaderBytes ||
      !std::ranges::all_of(authorization, absl::ascii_isprint)) {
    return absl::UnauthenticatedError(
        "send a token in the header 'Authorization: Bearer TOKEN'");
  }
  authorization.remove_prefix(kScheme.size());
  ASSIGN_OR_RETURN(
      v1::Caller caller,
      authenticate(std::string(absl::StripAsciiWhitespace(authorization))));
  RETURN_IF_ERROR(Authorize(caller, rpc));
  return caller;
}

}  // namespace agentvault
