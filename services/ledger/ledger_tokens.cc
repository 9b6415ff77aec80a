// The part of Ledger that authenticates callers and manages their tokens.

#include <ctime>
#include <utility>

#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "services/ledger/ledger.h"

namespace agentvault::ledger {

absl::Status Ledger::LoadTokens() {
  const std::shared_ptr<const KeyRing> keys = sequencer_->keys();
  return ForEachEntry(
      reader_, "tokens", [&](const v1::LogEntry& entry, const Record& record) {
        if (!HasValidSignature(entry.commit(), record.commit) ||
            !keys->Check(record).ok()) {
          return Invalid("the commit is not signed by the ledger's key");
        }
        tokens_.Add(record);
        return absl::OkStatus();
      });
}

absl::StatusOr<Pass> Ledger::OpenServiceToken(const std::string& credential) {
  constexpr size_t kMaxRemembered = 1024;
  {
    const std::scoped_lock lock(service_tokens_mutex_);
    const auto known = verified_service_tokens_.find(credential);
    if (known != verified_service_tokens_.end()) return known->second;
  }
  ASSIGN_OR_RETURN(const Pass pass, Pass::Open(credential));
  const std::scoped_lock lock(service_tokens_mutex_);
  if (verified_service_tokens_.size() == kMaxRemembered)
    verified_service_tokens_.clear();
  return verified_service_tokens_[credential] = pass;
}

absl::StatusOr<v1::Caller> Ledger::Authenticate(const std::string& credential,
                                                v1::Role audience) {
  if (!Pass::LooksLike(credential)) return tokens_.Authenticate(credential);
  ASSIGN_OR_RETURN(const Pass pass, OpenServiceToken(credential));
  if (pass.audience != NameOf(audience) || pass.expiry < std::time(nullptr)) {
    return absl::UnauthenticatedError(
        "the service token has expired, or is for another service");
  }
  const v1::Role role = sequencer_->keys()->RoleAt(pass.key, UINT64_MAX);
  // An approver's key only signs approvals. It cannot authenticate a call.
  if (role == v1::ROLE_UNSPECIFIED || role == v1::ROLE_APPROVER) {
    return absl::UnauthenticatedError(
        "the service's key is retired, or was never granted in this log");
  }
  v1::Caller caller;
  caller.set_name(NameOf(role));
  caller.add_roles(role);
  return caller;
}

absl::StatusOr<v1::Token> Ledger::CreateToken(
    const v1::CreateTokenRequest& request, const std::string& admin) {
  const std::scoped_lock lock(token_change_mutex_);
  ASSIGN_OR_RETURN(const bool needed, tokens_.CheckGrant(request));
  if (needed) {
    Draft draft;
    v1::TokenGrant& grant = *draft.commit().mutable_token_grant();
    grant.set_name(request.name());
    grant.set_token_hash(request.token_hash());
    *grant.mutable_roles() = request.roles();
    grant.set_granted_by(admin);
    if (request.scope().ByteSizeLong() > 0)
      *grant.mutable_scope() = request.scope();
    RETURN_IF_ERROR(Append(std::move(draft).Sign(key_.Current())).status());
  }
  return tokens_.Find(request.name());
}

absl::StatusOr<v1::Token> Ledger::RevokeToken(const std::string& name,
                                              const std::string& admin) {
  const std::scoped_lock lock(token_change_mutex_);
  ASSIGN_OR_RETURN(const bool needed, tokens_.CheckRevocation(name));
  if (needed) {
    Draft draft;
    draft.commit().mutable_token_revocation()->set_name(name);
    draft.commit().mutable_token_revocation()->set_revoked_by(admin);
    RETURN_IF_ERROR(Append(std::move(draft).Sign(key_.Current())).status());
  }
  return tokens_.Find(name);
}

}  // namespace agentvault::ledger
