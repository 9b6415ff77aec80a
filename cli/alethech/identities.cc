#include "cli/alethech/identities.h"

#include <cstdint>
#include <filesystem>

#include "cli/alethech/records.h"
#include "lib/base/status.h"

namespace agentvault::cli::alethech {
namespace {

const Json* FindKey(const Json& identity, const char* list,
                    const std::string& key_id) {
  for (const Json& key : Member(identity, list)) {
    if (TextOf(key, "key_id") == key_id) return &key;
  }
  return nullptr;
}

bool Derives(const std::string& id, const std::string& prefix,
             const Json& jwk) {
  return FromJwk(jwk).ok() && id == "did:alethech:" + prefix + Fingerprint(jwk);
}

}  // namespace

absl::StatusOr<Json> ReadRecord(const Path& file) {
  if (std::error_code ignored;
      !std::filesystem::is_regular_file(file, ignored)) {
    return Invalid(file.string(), " is not a regular file");
  }
  ASSIGN_OR_RETURN(const std::string text, ReadFile(file, size_t{50} << 20));
  absl::StatusOr<Json> record = ParseJson(text);
  RETURN_IF_ERROR(Annotate(record.status(), file.string()));
  if (!record->is_object()) {
    return Invalid(file.string(), " is not a JSON object");
  }
  return record;
}

void ForEachRecord(const Path& directory, const Identities::ErrorSink& on_error,
                   const std::function<void(const Json&)>& visit) {
  const auto failed = [&](const absl::Status& why) {
    on_error(absl::StrCat(directory.filename().string(),
                          "_load_failed: ", why.message()));
  };
  const absl::StatusOr<std::vector<Path>> files = ListDirectory(directory);
  if (!files.ok()) return failed(files.status());
  for (const Path& file : *files) {
    if (file.extension() != ".json") continue;
    const absl::StatusOr<Json> record = ReadRecord(file);
    record.ok() ? visit(*record) : failed(record.status());
  }
}

Identities Identities::Read(const Path& store, const ErrorSink& on_error) {
  Identities identities;
  ForEachRecord(store / "identities", on_error, [&](const Json& identity) {
    const std::string agent = TextOf(identity, "agent_id");
    const bool governed = TextOf(identity, "type") == "IdentityRecordV2";
    if (!Derives(
            agent, "",
            Member(identity, governed ? "root_public_key" : "public_key"))) {
      return on_error("identity_mismatch: " + agent +
                      " does not derive from its key");
    }
    (governed ? identities.governed_ : identities.plain_)[agent] = identity;
  });
  if (!identities.governed_.empty() || Exists(store / "root_authority.json")) {
    identities.CheckGoverned(store, on_error);
  }
  return identities;
}

void Identities::CheckGoverned(const Path& store, const ErrorSink& on_error) {
  const absl::StatusOr<Json> root = ReadRecord(store / "root_authority.json");
  if (!root.ok()) {
    return on_error(
        absl::StrCat("missing_root_authority: ", root.status().message()));
  }
  const Json& root_key = Member(*root, "root_public_key");
  if (!Derives(TextOf(*root, "root_id"), "root:", root_key) ||
      !IsSigned(*root, "RootAuthority", root_key)) {
    on_error("root_authority_signature_invalid: root_authority.json");
  }
  for (const auto& [agent, identity] : governed_) {
    if (!IsSigned(identity, "IdentityRecordV2", root_key) ||
        Member(identity, "root_public_key") != root_key ||
        TextOf(identity, "root_id") != TextOf(*root, "root_id")) {
      on_error("identity_v2_signature_invalid: " + agent +
               " is not signed by the store's root");
    }
  }
  CheckEvents(store, *root, on_error);
  ForEachRecord(store / "migrations", on_error, [&](const Json& migration) {
    const Json& old_key = Member(migration, "legacy_public_key");
    const Json& new_key = Member(migration, "new_root_public_key");
    if (!IsSigned(migration, "MigrationRecord", new_key) ||
        !IsSigned(migration, "MigrationRecord", old_key, "legacy_signature")) {
      return on_error("migration_signatures_invalid: " +
                      TextOf(migration, "commit_id"));
    }
    migrations_.emplace("did:alethech:" + Fingerprint(old_key),
                        "did:alethech:" + Fingerprint(new_key));
  });
}

void Identities::CheckEvents(const Path& store, const Json& root,
                             const ErrorSink& on_error) {
  std::multimap<uint64_t, Json> events;
  ForEachRecord(store / "control_events", on_error, [&](const Json& event) {
    events.emplace(CountOf(event, "sequence"), event);
  });
  std::string previous;
  uint64_t expected = 0;
  for (const auto& [sequence, event] : events) {
    const std::string id = TextOf(event, "commit_id");
    if (!IsSigned(event, "ControlEvent", Member(root, "root_public_key")) ||
        TextOf(event, "root_id") != TextOf(root, "root_id")) {
      on_error("control_event_signature_invalid: " + id);
    }
    if (sequence != ++expected ||
        TextOf(event, "previous_control_hash") != previous) {
      on_error("control_chain_invalid: " + id);
    }
    previous = id;

    const std::string type = TextOf(event, "event_type");
    const std::string cutoff = TextOf(event, "cutoff_head");
    if (type != "key_rotation" && type != "key_revoke") continue;
    if (type == "key_rotation" && !cutoff.empty()) cutoffs_.insert(cutoff);
    const std::string key_id =
        TextOf(event, type == "key_rotation" ? "old_key_id" : "key_id");
    for (const auto& [agent, identity] : governed_) {
      const Json* revoked = FindKey(identity, "revoked_keys", key_id);
      if (revoked != nullptr
              ? TextOf(*revoked, "cutoff_head") != cutoff
              : FindKey(identity, "active_keys", key_id) != nullptr) {
        on_error(absl::StrCat("identity_control_event_mismatch: ", agent,
                              " does not show ", key_id, " as revoked by ",
                              id));
      }
    }
  }
}

absl::StatusOr<Identities::Key> Identities::KeyFor(const Json& body) const {
  const std::string agent = TextOf(body, "agent_id");
  const std::string key_id = TextOf(body, "key_id");
  if (const auto plain = plain_.find(agent); plain != plain_.end()) {
    return Key{Member(plain->second, "public_key")};
  }
  const auto governed = governed_.find(agent);
  if (governed == governed_.end()) return NotFound("unknown_identity");
  if (const Json* key = FindKey(governed->second, "revoked_keys", key_id)) {
    return Key{Member(*key, "public_key"), TextOf(*key, "cutoff_head")};
  }
  if (const Json* key = FindKey(governed->second, "active_keys", key_id)) {
    return Key{Member(*key, "public_key")};
  }
  return NotFound("unknown_key");
}

std::vector<std::string> Identities::Agents() const {
  std::vector<std::string> agents;
  for (const auto* identities : {&plain_, &governed_}) {
    for (const auto& [agent, identity] : *identities) agents.push_back(agent);
  }
  return agents;
}

bool Identities::AreSame(const std::string& agent,
                         const std::string& pinned) const {
  return agent == pinned || migrations_.contains({agent, pinned}) ||
         migrations_.contains({pinned, agent});
}

}  // namespace agentvault::cli::alethech
