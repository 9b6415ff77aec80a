#include "cli/commands/shared_flags.h"

#include <unistd.h>

#include "absl/strings/ascii.h"
#include "absl/time/clock.h"
#include "cli/arguments.h"
#include "lib/base/text.h"
#include "lib/catalog/limits.h"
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

Path DropDirectory(const Invocation& invocation, const std::string& given) {
  return given.empty() ? invocation.settings.home / "drop"
                       : Path(AbsolutePath(given));
}

absl::StatusOr<v1::SubmitRequest> InputFlags::ToRequest(
    const std::string& task, const std::string& chore) const {
  v1::SubmitRequest request;
  request.set_request_id(NewUuid());
  request.set_task(ToUtf8(task));
  request.set_chore(ToUtf8(chore));
  request.set_base(ToUtf8(base));
  request.set_head(ToUtf8(head));
  request.set_repo(ToUtf8(RepositoryArgument(repo)));
  if (!context_file.empty()) {
    ASSIGN_OR_RETURN(
        *request.mutable_context_bytes(),
        context_file == "-"
            ? ReadAll(STDIN_FILENO, "the context", kMaxContextBytes)
            : ReadFile(context_file, kMaxContextBytes));
  }
  return request;
}

absl::StatusOr<Scope> ScopeFlags::Parse() const {
  Scope scope;
  scope.task_id = ToUtf8(id);
  if (!until.empty()) {
    ASSIGN_OR_RETURN(*scope.time.mutable_until(), ParseMoment(until));
  }
  if (since.empty()) return scope;
  // A time comes first, or a file named "12h" would decide what is checked.
  const absl::StatusOr<std::string> from = ParseMoment(since);
  if (!from.ok() && Exists(since)) {
    ASSIGN_OR_RETURN(scope.since, ReadCheckpointFile(since));
    return scope;
  }
  if (!from.ok()) {
    return Invalid("--since: '", OneLine(since),
                   "' is not a checkpoint file, an RFC 3339 time, or a "
                   "duration such as 12h");
  }
  scope.time.set_from(*from);
  return scope;
}

}  // namespace agentvault::cli
