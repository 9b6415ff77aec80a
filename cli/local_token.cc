#include "cli/local_token.h"

#include <ctime>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "cli/connection.h"
#include "cli/keys.h"
#include "cli/local/posix.h"
#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/config/text_file.h"
#include "re2/re2.h"

namespace agentvault::cli {
namespace {

constexpr size_t kMaxTokenFileBytes = 4096;
constexpr int64_t kRootTokenSeconds = 120;

// Two commands at once would revoke each other's new token.
UniqueFd LockKeys(const Settings& settings) {
  return LockDirectory(settings.LocalTokenFile().parent_path());
}

absl::StatusOr<RenewedToken> Renew(const Invocation& invocation,
                                   const Path& root_file) {
  const Settings& settings = invocation.settings;
  ASSIGN_OR_RETURN(const SigningKey root,
                   LoadRootKey(settings, root_file,
                               "run `agent-vault token recover --root FILE`"));
  ASSIGN_OR_RETURN(const auto ledger, ConnectAsRoot(invocation, root));
  const absl::StatusOr<std::vector<v1::Token>> old = ListAllTokens(*ledger);
  if (absl::IsUnauthenticated(old.status()) ||
      absl::IsPermissionDenied(old.status())) {
    return Invalid("the ledger does not accept that key as its root key: ",
                   old.status().message());
  }
  RETURN_IF_ERROR(old.status());

  // A name is never used twice.
  RenewedToken renewed{"local-" + absl::BytesToHexString(RandomBytes(4)), {}};
  static const LazyRE2 kLocalName = {"local(-[0-9a-f]{8})?"};
  for (const v1::Token& token : *old) {
    if (!token.revoked() && RE2::FullMatch(token.name(), *kLocalName))
      renewed.revoked.push_back(token.name());
  }
  const std::string token = NewToken();
  ASSIGN_OR_RETURN(NewFile file, NewFile::Create(settings.LocalTokenFile()));
  RETURN_IF_ERROR(file.Append(token + "\n"));
  v1::CreateTokenRequest grant;
  grant.set_name(renewed.name);
  grant.set_token_hash(HashId({token}));
  grant.add_roles(v1::ROLE_ADMIN);
  RETURN_IF_ERROR(ledger->CreateToken(grant).status());
  for (const std::string& name : renewed.revoked) {
    v1::RevokeTokenRequest revocation;
    revocation.set_name(name);
    RETURN_IF_ERROR(ledger->RevokeToken(revocation).status());
  }
  // Last, so that an interrupted run is repeated.
  RETURN_IF_ERROR(file.Commit());
  return renewed;
}

}  // namespace

absl::StatusOr<std::vector<v1::Token>> ListAllTokens(RemoteLedger& ledger) {
  std::vector<v1::Token> tokens;
  v1::ListTokensRequest request;
  do {
    ASSIGN_OR_RETURN(const auto page, ledger.ListTokens(request));
    tokens.insert(tokens.end(), page.tokens().begin(), page.tokens().end());
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  return tokens;
}

absl::StatusOr<std::string> ReadTokenFile(const Path& file) {
  static const LazyRE2 kToken = {"avt_[0-9a-f]{64}"};
  const absl::StatusOr<std::string> bytes = ReadFile(file, kMaxTokenFileBytes);
  if (!absl::IsInvalidArgument(bytes.status())) RETURN_IF_ERROR(bytes.status());
  std::string token = NormalizeTextFile(bytes.value_or(""));
  absl::StripAsciiWhitespace(&token);
  if (RE2::FullMatch(token, *kToken)) return token;
  return NotFound(file.string(), " does not hold a token");
}

absl::StatusOr<std::unique_ptr<RemoteLedger>> ConnectAsRoot(
    const Invocation& invocation, const SigningKey& root) {
  ASSIGN_OR_RETURN(const ClientConfig config, LocalClientConfig(invocation));
  const auto pass = [root] {
    return Pass{"", NameOf(v1::ROLE_LEDGER),
                std::time(nullptr) + kRootTokenSeconds}
        .Sign(root);
  };
  return RemoteLedger::Connect(config.ledger, pass, {config.ca_file});
}

std::string RenewedToken::Describe(const Settings& settings) const {
  return absl::StrCat(
      "The root key created the admin token ", name, ", in ",
      settings.LocalTokenFile().string(),
      revoked.empty() ? "" : ", and revoked " + absl::StrJoin(revoked, ", "),
      ".");
}

absl::StatusOr<RenewedToken> RenewLocalToken(const Invocation& invocation,
                                             const Path& root_file) {
  const UniqueFd lock = LockKeys(invocation.settings);
  return Renew(invocation, root_file);
}

absl::StatusOr<std::string> LocalToken(const Invocation& invocation) {
  const Settings& settings = invocation.settings;
  absl::StatusOr<std::string> token = ReadTokenFile(settings.LocalTokenFile());
  if (!absl::IsNotFound(token.status())) return token;
  const UniqueFd lock = LockKeys(settings);
  token = ReadTokenFile(settings.LocalTokenFile());
  if (!absl::IsNotFound(token.status())) return token;
  const absl::StatusOr<RenewedToken> renewed = Renew(invocation, {});
  RETURN_IF_ERROR(Annotate(renewed.status(), token.status().message()));
  Say("The local token was lost. " + renewed->Describe(settings));
  return ReadTokenFile(settings.LocalTokenFile());
}

absl::Status AdviseOnLocalToken(const Invocation& invocation,
                                const absl::Status& error) {
  if (!absl::IsUnauthenticated(error) || !invocation.settings.token.empty())
    return error;
  return absl::UnauthenticatedError(
      absl::StrCat(error.message(), "; `agent-vault token recover` replaces ",
                   invocation.settings.LocalTokenFile().string()));
}

}  // namespace agentvault::cli
