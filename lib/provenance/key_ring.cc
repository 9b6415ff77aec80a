#include "lib/provenance/key_ring.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "lib/access/roles.h"
#include "lib/base/proto_json.h"

namespace agentvault {
namespace {

bool IsOrigin(const std::string& origin) {
  return !origin.empty() && !absl::StrContains(origin, '+') &&
         std::ranges::all_of(origin, absl::ascii_isgraph);
}

}  // namespace

v1::Fault MakeFault(v1::Fault::Kind kind, const Record* record,
                    absl::string_view reason) {
  v1::Fault fault;
  fault.set_kind(kind);
  fault.set_reason(std::string(reason));
  if (record != nullptr) {
    fault.set_position(record->position);
    fault.set_commit(record->id);
  }
  return fault;
}

std::optional<v1::Fault> KeyRing::Check(const Record& record) const {
  const v1::Commit& commit = record.commit;
  if (!root_ || commit.has_genesis()) {
    if (!root_ && record.position == 0 && IsOrigin(commit.genesis().origin())) {
      return std::nullopt;
    }
    return MakeFault(v1::Fault::KIND_BROKEN_LINK, &record,
                     "commit 0, and no other, must be the log's genesis");
  }
  const auto grant = grants_.find(commit.author());
  if (grant == grants_.end() || record.position < grant->second.first) {
    return MakeFault(v1::Fault::KIND_UNKNOWN_KEY, &record,
                     "the root has not granted its key, " + commit.author());
  }
  if (record.position > grant->second.last) {
    return MakeFault(
        v1::Fault::KIND_RETIRED_KEY, &record,
        absl::StrCat("its key was retired at position ", grant->second.last));
  }
  if (!MayWrite(grant->second.role, KindOf(commit))) {
    return MakeFault(v1::Fault::KIND_WRONG_ROLE, &record,
                     absl::StrCat("the ", NameOf(grant->second.role),
                                  " may not write a ", KindOf(commit)));
  }
  return CheckKeyChange(record);
}

std::optional<v1::Fault> KeyRing::CheckKeyChange(const Record& record) const {
  if (record.commit.has_key_grant()) {
    const v1::KeyGrant& grant = record.commit.key_grant();
    if (!PublicKey::Parse(grant.key()).ok() || grants_.contains(grant.key()) ||
        grant.role() < v1::ROLE_LOG || grant.role() > v1::ROLE_EXECUTOR) {
      return MakeFault(v1::Fault::KIND_BROKEN_LINK, &record,
                       "a grant gives a new key to the log or a service");
    }
  }
  if (record.commit.has_key_retirement() &&
      RoleAt(record.commit.key_retirement().key(), record.position) <=
          v1::ROLE_ROOT) {
    return MakeFault(v1::Fault::KIND_BROKEN_LINK, &record,
                     "only a granted key that is in use can be retired");
  }
  return std::nullopt;
}

void KeyRing::Add(const Record& record) {
  const v1::Commit& commit = record.commit;
  if (commit.has_genesis()) {
    origin_ = commit.genesis().origin();
    root_ = {origin_ + "/root", *PublicKey::Parse(commit.author())};
    grants_[commit.author()] = {.role = v1::ROLE_ROOT, .first = 0};
  } else if (commit.has_key_grant()) {
    grants_[commit.key_grant().key()] = {.role = commit.key_grant().role(),
                                         .first = record.position + 1};
  } else if (commit.has_key_retirement()) {
    grants_.at(commit.key_retirement().key()).last = record.position;
  }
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
      keys.push_back({origin_, *PublicKey::Parse(key)});
    }
  }
  return keys;
}

}  // namespace agentvault
