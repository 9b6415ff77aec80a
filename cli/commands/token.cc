#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "cli/commands/shared_flags.h"
#include "cli/connection.h"
#include "cli/local_token.h"
#include "lib/access/credentials.h"
#include "lib/base/proto_json.h"

namespace agentvault::cli {
namespace {

struct TokenFlags : Flags {
  const std::string& name =
      Option("NAME", "Who or what the token is for", {.required = true});
  const Strings& repos = Option<Strings>(
      "--repo PATTERN",
      "Limit a submitter to these repositories; may be repeated");
  const Strings& chores = Option<Strings>(
      "--chore NAME",
      "Limit a submitter to these chores, or exec; may be repeated");
  const Strings& roles = Option<Strings>(
      "--role ROLE",
      "submitter, approver, auditor, admin or blob_reader; may be repeated",
      {.required = true, .commas = true});
};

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
    Say("Save this token. Only its hash is stored, so it cannot be shown "
        "again.");
  }
  return invocation.Show(json, secret + "\n");
}

struct RevokeTokenFlags : Flags {
  const std::string& name =
      Option("NAME", "The token's name", {.required = true});
};

Exit RevokeToken(const Invocation& invocation, const RevokeTokenFlags& flags) {
  v1::RevokeTokenRequest request;
  request.set_name(ToUtf8(flags.name));
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  ASSIGN_OR_RETURN(const v1::Token token,
                   connection->ledger().RevokeToken(request));
  return invocation.Show(ToFullJson(token), "Revoked " + token.name() + ".\n");
}

Exit RecoverToken(const Invocation& invocation, const RootKeyFlag& flags) {
  ASSIGN_OR_RETURN(const RenewedToken renewed,
                   RenewLocalToken(invocation, flags.root));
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
  ASSIGN_OR_RETURN(const auto all, ListAllTokens(connection->ledger()));
  for (const v1::Token& token : all) {
    tokens.push_back(ToFullJson(token));
    const auto roles = tokens.back()["roles"].get<std::vector<std::string>>();
    absl::StrAppendFormat(&text, "%-20s  %s  %s%s\n", token.name(),
                          token.create_time().substr(0, 10),
                          absl::StrJoin(roles, ", "),
                          absl::StrCat(token.has_scope() ? " (limited)" : "",
                                       token.revoked() ? " (revoked)" : ""));
  }

  return invocation.Show({{"tokens", tokens}}, text);
}

}  // namespace

void AddTokenCommands(Subcommand& program) {
  Subcommand& token =
      program.Add("token", "Create, list and revoke access tokens");
  token.Add("create", "Create a token, and print it once", CreateToken);
  token.Add("list", "List tokens and their roles", ListTokens);
  token.Add("recover", "Replace keys/local.token, using the root key",
            RecoverToken);
  token.Add("revoke", "Revoke a token immediately", RevokeToken);
}

}  // namespace agentvault::cli
