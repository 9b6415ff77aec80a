#ifndef CLI_KEYS_H_
#define CLI_KEYS_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "agentvault/v1/gateway.pb.h"
#include "lib/access/key_ring.h"
#include "lib/config/settings.h"
#include "lib/record/ledger_api.h"
#include "lib/tlog/signed_note.h"

namespace agentvault::cli {

// Accepts the key itself, or a file that holds it.
absl::StatusOr<VerifierKey> ReadVerifierKey(
    const std::string& file_or_key,
    VerifierKey::Type type = VerifierKey::Type::kSigner);

// From `file` or, if that is empty, from the home directory. `how` tells the
// user how to name a file.
absl::StatusOr<SigningKey> LoadRootKey(const Settings& settings,
                                       const Path& file,
                                       const char* how = "pass --root FILE");

absl::StatusOr<SigningKey> LoadOrCreateKey(const Path& file);

// Nothing unless `keys` grants that key to an approver.
std::optional<v1::ApproverSignature> SignApproval(
    const KeyRing& keys, const SigningKey& key, const std::string& task_id,
    const v1::PreviewResponse& preview);

// The keys that the ledger lists. Its root key is not compared with a pin.
absl::StatusOr<KeyRing> ReadKeyRing(LogReader& log);

}  // namespace agentvault::cli

#endif  // CLI_KEYS_H_
