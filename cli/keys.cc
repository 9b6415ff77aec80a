#include "cli/keys.h"

#include "lib/audit/anchor.h"
#include "lib/base/status.h"
#include "lib/config/text_file.h"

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

}  // namespace agentvault::cli
