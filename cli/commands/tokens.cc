#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "cli/commands/commands.h"
#include "cli/connection.h"
#include "cli/local/local_token.h"
#include "lib/access/credentials.h"
#include "lib/base/proto_json.h"
#include "lib/base/text.h"

namespace agentvault::cli {

Exit CreateToken(const Invocation& invocation, const TokenFlags& flags) {
  const std::string secret = NewToken();
  v1::CreateTokenRequest request;
  request.set_name(ToUtf8(flags.name));
  for (const std::string& repo : flags.repos)
    request.mutable_scope()->add_repos(ToUtf8(repo));
  for (const std::string& chore : flags.chores)
    request.mutable_scope()->add_chores(ToUtf8(chore));
  request.set_token_hash(HashId({secret}));
  for (const std::string& text : flags.roles) {
    // The ledger lists the roles that a token can have.
    request.add_roles(ParseEnum<v1::Role>(text).value_or(v1::ROLE_UNSPECIFIED));
  }
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  ASSIGN_OR_RETURN(const v1::Token token,
                   connection->ledger().CreateToken(request));
  Json json = ToFullJson(token);
  json["token"] = secret;
  if (!invocation.json) {
    Say("Only its hash is kept, so this is the one time that it is shown.");
  }
  return invocation.Show(json, secret + "\n");
}

Exit RevokeToken(const Invocation& invocation, const std::string& name) {
  v1::RevokeTokenRequest request;
  request.set_name(ToUtf8(name));
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  ASSIGN_OR_RETURN(const v1::Token token,
                   connection->ledger().RevokeToken(request));
  return invocation.Show(ToFullJson(token), "Revoked " + token.name() + ".\n");
}

Exit RecoverToken(const Invocation& invocation, const std::string& root_file) {
  ASSIGN_OR_RETURN(const RenewedToken renewed,
                   RenewLocalToken(invocation, root_file));
  return invocation.Show({{"name", renewed.name},
                          {"file", invocation.settings.LocalTokenFile()},
                          {"revoked", renewed.revoked}},
                         renewed.Describe(invocation.settings) + "\n");
}

Exit ListTokens(const Invocation& invocation) {
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  Json tokens = Json::array();
  std::string text =
      absl::StrFormat("%-20s  %-10s  %s\n", "NAME", "CREATED", "ROLES");
  v1::ListTokensRequest request;
  do {
    ASSIGN_OR_RETURN(const auto page, connection->ledger().ListTokens(request));
    for (const v1::Token& token : page.tokens()) {
      tokens.push_back(ToFullJson(token));
      const auto roles = tokens.back()["roles"].get<std::vector<std::string>>();
      absl::StrAppendFormat(&text, "%-20s  %s  %s%s\n", token.name(),
                            token.create_time().substr(0, 10),
                            absl::StrJoin(roles, ", "),
                            absl::StrCat(token.has_scope() ? " (limited)" : "",
                                         token.revoked() ? " (revoked)" : ""));
    }
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  return invocation.Show({{"tokens", tokens}}, text);
}

}  // namespace agentvault::cli
