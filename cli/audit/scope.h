#ifndef CLI_AUDIT_SCOPE_H_
#define CLI_AUDIT_SCOPE_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "agentvault/v1/audit.pb.h"
#include "lib/tlog/signed_note.h"

namespace agentvault::cli {

// What `verify` and `export` cover, as the command line gives it.
struct ScopeFlags {
  std::string id;
  std::string since;  // A checkpoint's file, a time, or a time ago.
  std::string until;
};

struct Scope {
  static absl::StatusOr<Scope> From(const ScopeFlags& flags);

  std::string task_id;
  v1::TimeRange time;
  std::optional<CheckpointNote> since;
};

// Takes a file that holds one, or the key itself.
absl::StatusOr<VerifierKey> ReadVerifierKey(
    const std::string& file_or_key,
    VerifierKey::Type type = VerifierKey::Type::kSigner);

}  // namespace agentvault::cli

#endif  // CLI_AUDIT_SCOPE_H_
