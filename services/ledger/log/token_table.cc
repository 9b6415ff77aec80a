#include "services/ledger/log/token_table.h"

#include <algorithm>

#include "lib/access/credentials.h"
#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "services/ledger/store/reader.h"

namespace agentvault::ledger {
namespace {

bool IsLiveAdmin(const v1::Token& token) {
  return !token.revoked() &&
         std::ranges::count(token.roles(), v1::ROLE_ADMIN) > 0;
}

absl::Status CheckScope(const v1::CreateTokenRequest& request) {
  const v1::TokenScope& scope = request.scope();
  if (scope.ByteSizeLong() == 0) return absl::OkStatus();
  if (request.roles_size() != 1 || request.roles(0) != v1::ROLE_SUBMITTER) {
    return Invalid(
        "scope: a token can be limited only if submitter is its only role");
  }
  const auto fits = [](const std::string& text) {
    return !text.empty() && text.size() <= 1000;
  };
  if (scope.repos_size() > 100 || scope.chores_size() > 100 ||
      !std::ranges::all_of(scope.repos(), fits) ||
      !std::ranges::all_of(scope.chores(), IsName)) {
    return Invalid(
        "scope: give at most 100 repositories, of at most 1,000 bytes each, "
        "and at most 100 chore names");
  }
  return absl::OkStatus();
}

}  // namespace

void TokenTable::Add(const Record& record) {
  const std::scoped_lock lock(mutex_);
  if (record.commit.has_token_grant()) {
    const v1::TokenGrant& grant = record.commit.token_grant();
    v1::Token& token = by_name_[grant.name()];
    token.set_name(grant.name());
    *token.mutable_roles() = grant.roles();
    token.set_create_time(record.commit.time());
    if (grant.has_scope()) *token.mutable_scope() = grant.scope();
    names_by_hash_[grant.token_hash()] = grant.name();
  } else if (record.commit.has_token_revocation()) {
    by_name_[record.commit.token_revocation().name()].set_revoked(true);
  }
}

absl::StatusOr<v1::Caller> TokenTable::Authenticate(
    const std::string& token) const {
  const std::string hash = HashId({token});
  const std::scoped_lock lock(mutex_);
  const auto name = names_by_hash_.find(hash);
  if (name == names_by_hash_.end()) return UnknownTokenError();
  const v1::Token& granted = by_name_.at(name->second);
  if (granted.revoked()) {
    return absl::UnauthenticatedError("the token has been revoked");
  }
  v1::Caller caller;
  caller.set_name(granted.name());
  *caller.mutable_roles() = granted.roles();
  if (granted.has_scope()) *caller.mutable_scope() = granted.scope();
  return caller;
}

absl::StatusOr<v1::Token> TokenTable::Find(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  const auto token = by_name_.find(name);
  if (token != by_name_.end()) return token->second;
  return NotFound("no token is named '", OneLine(name, 80), "'");
}

absl::StatusOr<v1::ListTokensResponse> TokenTable::List(
    const v1::ListTokensRequest& request) const {
  std::string from;
  if (!request.page_token().empty()) {
    ASSIGN_OR_RETURN(from, OpenPageToken(request.page_token()));
  }
  const std::scoped_lock lock(mutex_);
  v1::ListTokensResponse response;
  auto next = by_name_.lower_bound(from);
  for (size_t left = PageSize(request.page_size());
       left > 0 && next != by_name_.end(); --left, ++next) {
    *response.add_tokens() = next->second;
  }
  if (next != by_name_.end()) {
    response.set_next_page_token(MakePageToken(next->first));
  }
  return response;
}

absl::StatusOr<bool> TokenTable::CheckGrant(
    const v1::CreateTokenRequest& request) const {
  if (!IsName(request.name())) {
    return Invalid("name: use up to 63 lower-case letters, digits, '.', '_' ",
                   "and '-'");
  }
  if (!IsHashId(request.token_hash())) {
    return Invalid("token_hash: expected sha256: and 64 hex digits");
  }
  const auto for_people = [](int role) {
    return role >= v1::ROLE_SUBMITTER && role <= v1::ROLE_BLOB_READER;
  };
  if (request.roles().empty() || request.roles_size() > v1::Role_ARRAYSIZE ||
      !std::ranges::all_of(request.roles(), for_people)) {
    return Invalid("roles: give one or more of submitter, approver, auditor, ",
                   "admin and blob_reader");
  }
  RETURN_IF_ERROR(CheckScope(request));
  const std::scoped_lock lock(mutex_);
  const auto named = by_name_.find(request.name());
  const auto hashed = names_by_hash_.find(request.token_hash());
  if (named == by_name_.end() && hashed == names_by_hash_.end()) return true;
  if (hashed != names_by_hash_.end() && hashed->second == request.name() &&
      !named->second.revoked() &&
      std::ranges::equal(named->second.roles(), request.roles()) &&
      ToStoredJson(named->second.scope()) == ToStoredJson(request.scope())) {
    return false;
  }
  return absl::AlreadyExistsError(
      named == by_name_.end()
          ? "another token has this hash"
          : "a current or revoked token is already named '" + request.name() +
                "'");
}

absl::StatusOr<bool> TokenTable::CheckRevocation(
    const std::string& name) const {
  ASSIGN_OR_RETURN(const v1::Token token, Find(name));
  const std::scoped_lock lock(mutex_);
  if (IsLiveAdmin(token) &&
      std::ranges::count_if(by_name_, [](const auto& row) {
        return IsLiveAdmin(row.second);
      }) == 1) {
    return Precondition("'", name,
                        "' is the last admin token; create another one first");
  }
  return !token.revoked();
}

}  // namespace agentvault::ledger
