#include "cli/alethech/records.h"

#include <cstdint>

#include "absl/strings/escaping.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "lib/base/status.h"

namespace agentvault::cli::alethech {
namespace {

// Each type's members, with their defaults. A null one has none.
const Json& Members(const std::string& type) {
  static const Json kTypes = *ParseJson(R"({
    "MemoryCommit": {"version": 1, "agent_id": null, "key_id": "key-001",
      "parents": [], "timestamp": null, "session_id": "",
      "memory_type": "semantic", "content": {}, "provenance": {}},
    "EvidenceCommit": {"version": 1, "agent_id": null, "key_id": "key-001",
      "timestamp": null, "event_type": "tool_execution", "tool": "",
      "tool_version": "", "input_hash": "", "output_hash": "", "artifacts": [],
      "result": "success"},
    "Checkpoint": {"version": 2, "agent_id": null, "head_commit_id": null,
      "commit_count": null, "evidence_count": null, "sequence": 0, "key_id": "",
      "created_at": null},
    "RootAuthority": {"version": 1, "root_id": null, "root_public_key": null,
      "created_at": null,
      "recovery_quorum": {"type": "single", "threshold": 1, "members": []}},
    "IdentityRecordV2": {"version": 2, "agent_id": null, "root_id": null,
      "root_public_key": null, "active_keys": [], "revoked_keys": [],
      "created_at": null},
    "ControlEvent": {"version": 1, "root_id": null, "sequence": null,
      "previous_control_hash": "", "event_type": "key_grant", "key_id": "",
      "public_key": {}, "old_key_id": "", "cutoff_head": "",
      "reason": "rotation", "timestamp": null, "migration_record_id": ""},
    "MigrationRecord": {"version": 1, "legacy_agent_id": null,
      "legacy_public_key": null, "new_agent_id": null, "new_root_id": null,
      "new_root_public_key": null, "migration_timestamp": null}
  })");
  return Member(kTypes, type.c_str());
}

absl::StatusOr<std::string> DecodeUrlSafe(absl::string_view text) {
  std::string bytes;
  if (absl::WebSafeBase64Unescape(text, &bytes)) return bytes;
  return Invalid("malformed base64url");
}

// Parsed JSON is always UTF-8 and finite, and so is what we make.
std::string Canonical(const Json& value) {
  return CanonicalJson(value).value_or("");
}

// Canonical JSON rounds these, so one signature would cover several values.
bool HasInexactInteger(const Json& value) {
  constexpr double kMaxExact = 9007199254740991;
  if (value.is_structured()) {
    return std::any_of(value.begin(), value.end(), HasInexactInteger);
  }
  return value.is_number_integer() && std::abs(value.get<double>()) > kMaxExact;
}

}  // namespace

Json ToJwk(const PublicKey& key) {
  return {{"kty", "OKP"},
          {"crv", "Ed25519"},
          {"x", absl::WebSafeBase64Escape(key.bytes())}};
}

absl::StatusOr<PublicKey> FromJwk(const Json& jwk) {
  if (TextOf(jwk, "kty") != "OKP" || TextOf(jwk, "crv") != "Ed25519") {
    return Invalid("the key is not Ed25519");
  }
  ASSIGN_OR_RETURN(const std::string raw, DecodeUrlSafe(TextOf(jwk, "x")));
  return PublicKey::FromBytes(raw);
}

std::string Fingerprint(const Json& jwk) {
  constexpr absl::string_view kBase32 = "abcdefghijklmnopqrstuvwxyz234567";
  const std::string bytes = Sha256({Canonical(jwk)}).substr(0, 16) + '\0';
  std::string text;
  for (size_t bit = 0; bit < 128; bit += 5) {
    const unsigned pair = static_cast<uint8_t>(bytes[bit / 8]) << 8 |
                          static_cast<uint8_t>(bytes[bit / 8 + 1]);
    text += kBase32[pair >> (11 - bit % 8) & 31];
  }
  return text;
}

Json SignRecord(Json body, const SigningKey& key, const char* id_name) {
  const std::string id = HashId({Canonical(body)});
  body[id_name] = id;
  const std::string signature = key.Sign(Canonical(body));
  body["signature"] = "ed25519:" + absl::WebSafeBase64Escape(signature);
  return body;
}

Json BodyOf(const Json& record, const std::string& type) {
  Json body = Members(type);
  for (const auto& member : body.items()) {
    if (member.key() != "version" && record.contains(member.key())) {
      member.value() = record[member.key()];
    }
  }
  body["type"] = type;
  return body;
}

std::vector<std::string> UnsignedMembers(const Json& record,
                                         const std::string& type) {
  const Json body = BodyOf(record, type);
  std::vector<std::string> names;
  for (const auto& member : record.items()) {
    const std::string& name = member.key();
    const bool is_proof = name == "commit_id" || name == "signature";
    if (!is_proof && (!body.contains(name) || body[name] != member.value())) {
      names.push_back(name);
    }
  }
  return names;
}

bool IsSigned(const Json& record, const std::string& type, const Json& jwk,
              const char* member) {
  Json body = BodyOf(record, type);
  const std::string id = HashId({Canonical(body)});
  const bool id_holds = id == TextOf(record, record.contains("checkpoint_id") &&
                                                     type == "Checkpoint"
                                                 ? "checkpoint_id"
                                                 : "commit_id");
  body["commit_id"] = id;
  const std::string text = TextOf(record, member);
  const absl::StatusOr<std::string> signature =
      DecodeUrlSafe(absl::StripPrefix(text, "ed25519:"));
  const absl::StatusOr<PublicKey> key = FromJwk(jwk);
  return id_holds && !HasInexactInteger(body) && text.starts_with("ed25519:") &&
         signature.ok() && key.ok() && key->Verify(Canonical(body), *signature);
}

std::string FileName(const std::string& id) {
  return absl::StrReplaceAll(id, {{":", "%3A"}});
}

}  // namespace agentvault::cli::alethech
