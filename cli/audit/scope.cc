#include "cli/audit/scope.h"

#include "absl/strings/ascii.h"
#include "absl/time/clock.h"
#include "lib/base/files.h"
#include "lib/base/json.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "lib/config/text_file.h"
#include "lib/tlog/known_checkpoints.h"

namespace agentvault::cli {
namespace {

absl::StatusOr<std::string> ParseMoment(const std::string& text) {
  // A bare number could as well be meant as a position.
  if (const auto ago = ParseDuration(text);
      ago.ok() && absl::ascii_isalpha(text.back())) {
    return Timestamp(absl::Now() - absl::FromChrono(*ago));
  }
  ASSIGN_OR_RETURN(const absl::Time time, ParseTimestamp(text));
  return Timestamp(time);
}

}  // namespace

absl::StatusOr<Scope> Scope::From(const ScopeFlags& flags) {
  Scope scope;
  scope.task_id = ToUtf8(flags.id);
  if (!flags.until.empty()) {
    ASSIGN_OR_RETURN(*scope.time.mutable_until(), ParseMoment(flags.until));
  }
  if (flags.since.empty()) return scope;
  // A time comes first, or a file named "12h" would decide what is checked.
  const absl::StatusOr<std::string> from = ParseMoment(flags.since);
  if (!from.ok() && Exists(flags.since)) {
    ASSIGN_OR_RETURN(scope.since, ReadCheckpointFile(flags.since));
    return scope;
  }
  if (!from.ok()) {
    return Invalid("--since: '", OneLine(flags.since),
                   "' is not a checkpoint's file, an RFC 3339 time, or a time "
                   "ago such as 12h");
  }
  scope.time.set_from(*from);
  return scope;
}

absl::StatusOr<VerifierKey> ReadVerifierKey(const std::string& file_or_key,
                                            VerifierKey::Type type) {
  if (auto key = VerifierKey::Parse(file_or_key, type); key.ok()) return key;
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(file_or_key));
  std::string text = NormalizeTextFile(bytes);
  if (const absl::StatusOr<Json> json = ParseJson(text); json.ok()) {
    text = TextOf(*json, "key");
  }
  absl::StatusOr<VerifierKey> key = VerifierKey::Parse(text, type);
  RETURN_IF_ERROR(Annotate(key.status(), file_or_key));
  return key;
}

}  // namespace agentvault::cli
