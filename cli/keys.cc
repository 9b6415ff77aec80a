#include "cli/keys.h"

#include "absl/strings/escaping.h"
#include "lib/audit/anchor.h"
#include "lib/base/status.h"
#include "lib/config/text_file.h"
#include "lib/record/approval.h"

namespace agentvault::cli {

absl::StatusOr<VerifierKey> ReadVerifierKey(const std::string& file_or_key,
                                            VerifierKey::Type type) {
  if (auto key = VerifierKey::Parse(file_or_key, type); key.ok()) return key;
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(file_or_key));
  absl::StatusOr<VerifierKey> key =
      VerifierKey::Parse(NormalizeTextFile(bytes), type);
  RETURN_IF_ERROR(Annotate(key.status(), file_or_key));
  return key;
}

absl::StatusOr<SigningKey> LoadRootKey(const Settings& settings,
                                       const Path& file, const char* how) {
  if (!file.empty()) return SigningKey::Load(file);
  if (Exists(settings.KeyFile("root")))
    return SigningKey::Load(settings.KeyFile("root"));
  return Invalid("the root key is not in AGENT_VAULT_HOME; ", how);
}

absl::StatusOr<SigningKey> LoadOrCreateKey(const Path& file) {
  if (!Exists(file)) {
    RETURN_IF_ERROR(MakeDirectories(file.parent_path()));
    RETURN_IF_ERROR(WriteFile(file, SigningKey::Generate().ToPem()));
  }
  return SigningKey::Load(file);
}

absl::StatusOr<KeyRing> ReadKeyRing(LogReader& log) {
  const std::optional<VerifierKey> no_pin;
  Anchor anchor(log, no_pin);
  RETURN_IF_ERROR(anchor.Advance());
  return anchor.keys();
}

std::optional<v1::ApproverSignature> SignApproval(
    const KeyRing& keys, const SigningKey& key, const std::string& task_id,
    const v1::PreviewResponse& preview) {
  v1::ApproverSignature signature;
  signature.set_key(key.public_key().ToString());
  if (keys.RoleAt(signature.key(), KeyRing::kForever) != v1::ROLE_APPROVER)
    return std::nullopt;
  signature.set_name(keys.grants().at(signature.key()).name);
  signature.set_value(absl::Base64Escape(
      key.Sign(ApprovalStatement(task_id, preview.head(), preview.change()))));
  return signature;
}

}  // namespace agentvault::cli
