#include "lib/access/key_ring.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "lib/access/roles.h"
#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/crypto/crypto.h"
#include "lib/record/approval.h"
#include "lib/record/fault.h"

namespace agentvault {
namespace {

bool IsOrigin(const std::string& origin) {
  return !origin.empty() && !absl::StrContains(origin, '+') &&
         std::ranges::all_of(origin, absl::ascii_isgraph);
}

}  // namespace

absl::Status KeyRing::Check(const Record& record) const {
  const v1::Commit& commit = record.commit;
  if (!root_ || commit.has_genesis()) {
    if (!root_ && record.position == 0 && commit.parents().empty() &&
        IsOrigin(commit.genesis().origin())) {
      return absl::OkStatus();
    }
    return FaultIn(
        record, v1::Fault::KIND_BROKEN_LINK,
        "the log must have exactly one genesis commit, at position 0");
  }
  const auto grant = grants_.find(commit.author());
  if (grant == grants_.end() || record.position < grant->second.first) {
    return FaultIn(record, v1::Fault::KIND_UNKNOWN_KEY,
                   "the root key has not granted the commit's signing key, " +
                       commit.author());
  }
  if (record.position > grant->second.last) {
    return FaultIn(
        record, v1::Fault::KIND_RETIRED_KEY,
        absl::StrCat("the commit's signing key was retired at position ",
                     grant->second.last));
  }
  if (!MayWrite(grant->second.role, KindOf(commit))) {
    return FaultIn(record, v1::Fault::KIND_WRONG_ROLE,
                   absl::StrCat("the ", NameOf(grant->second.role),
                                " may not write a ", KindOf(commit)));
  }
  if (const v1::ApproverSignature& signer = commit.approval().signature();
      commit.approval().has_signature() &&
      (RoleAt(signer.key(), record.position) != v1::ROLE_APPROVER ||
       grants_.at(signer.key()).name != signer.name() ||
       !HasApproversSignature(commit))) {
    return FaultIn(record, v1::Fault::KIND_NO_APPROVAL,
                   "the approval is not signed by a key that was granted to "
                   "that approver");
  }
  if (commit.has_publication() && !ReconciledAt(record.position)) {
    return FaultIn(
        record, v1::Fault::KIND_LOST_RANGE,
        "nothing can be published until the lost range is reconciled");
  }
  return absl::OkStatus();
}

absl::Status KeyRing::CheckChange(const Record& record) const {
  const v1::Commit& commit = record.commit;
  const v1::KeyGrant& grant = commit.key_grant();
  const auto broken = [&record](absl::string_view rule) {
    return FaultIn(record, v1::Fault::KIND_BROKEN_LINK, rule);
  };
  if (commit.has_genesis()) return absl::OkStatus();
  if (commit.parents_size() != 1 || commit.parents(0) != head_) {
    return broken("the commit does not cite the root key's previous commit");
  }
  if (commit.has_key_grant() &&
      (!PublicKey::Parse(grant.key()).ok() || grants_.contains(grant.key()) ||
       (grant.role() == v1::ROLE_APPROVER
            ? !IsName(grant.name())
            : grant.role() < v1::ROLE_LOG ||
                  grant.role() > v1::ROLE_EXECUTOR))) {
    return broken(
        "a grant must be for a key that was never used, and give it to the "
        "log, a service or a named approver");
  }
  if (commit.has_key_retirement() &&
      RoleAt(commit.key_retirement().key(), record.position) <= v1::ROLE_ROOT) {
    return broken("only a granted key that is in use can be retired");
  }
  if (commit.has_reconciliation() && ReconciledAt(record.position)) {
    return broken("there is no loss to reconcile");
  }
  return absl::OkStatus();
}

absl::Status KeyRing::Add(const Record& record) {
  RETURN_IF_ERROR(Check(record));
  RETURN_IF_ERROR(CheckChange(record));
  const v1::Commit& commit = record.commit;
  head_ = record.id;
  if (commit.has_genesis()) {
    genesis_ = commit.genesis();
    root_ = {origin() + "/root", *PublicKey::Parse(commit.author())};
    grants_[commit.author()] = {.role = v1::ROLE_ROOT, .first = 0};
  } else if (commit.has_key_grant()) {
    grants_[commit.key_grant().key()] = {.role = commit.key_grant().role(),
                                         .first = record.position + 1,
                                         .name = commit.key_grant().name()};
  } else if (commit.has_key_retirement()) {
    Grant& grant = grants_.at(commit.key_retirement().key());
    grant.last = record.position;
    grant.revoked = commit.key_retirement().revoked();
  } else if (commit.has_reconciliation()) {
    reconciliation_ = record.position;
  }
  return absl::OkStatus();
}

v1::Role KeyRing::RoleAt(const std::string& key, uint64_t position) const {
  const auto grant = grants_.find(key);
  return grant != grants_.end() && position >= grant->second.first &&
                 position <= grant->second.last
             ? grant->second.role
             : v1::ROLE_UNSPECIFIED;
}

std::vector<VerifierKey> KeyRing::LogKeys(uint64_t size) const {
  std::vector<VerifierKey> keys;
  for (const auto& [key, grant] : grants_) {
    if (RoleAt(key, size) == v1::ROLE_LOG) {
      keys.push_back({origin(), *PublicKey::Parse(key)});
    }
  }
  return keys;
}

bool KeyRing::ReconciledAt(uint64_t position) const {
  return !genesis_.has_loss() || position > reconciliation_;
}

}  // namespace agentvault
