// Flags that commands in several files have.

#ifndef CLI_COMMANDS_SHARED_FLAGS_H_
#define CLI_COMMANDS_SHARED_FLAGS_H_

#include <optional>
#include <string>

#include "agentvault/v1/audit.pb.h"
#include "agentvault/v1/gateway.pb.h"
#include "cli/commands/commands.h"
#include "cli/drop/sender.h"

namespace agentvault::cli {

struct TaskIdFlag : virtual Flags {
  const std::string& id = Option("ID", "The task's id", {.required = true});
};

struct RootKeyFlag : virtual Flags {
  const std::string& root = Option(
      "--root FILE", "The private root key, if it is not in AGENT_VAULT_HOME");
};

Path DropDirectory(const Invocation& invocation, const std::string& given);

struct DropDirectoryFlag : virtual Flags {
  absl::StatusOr<Sender> Open(const Invocation& invocation) const {
    return Sender::Open(DropDirectory(invocation, directory));
  }

  const std::string& directory =
      Option("--dir DIRECTORY",
             "The sender's directory (default: AGENT_VAULT_HOME/drop)");
};

// What a new task works on.
struct InputFlags : virtual Flags {
  absl::StatusOr<v1::SubmitRequest> ToRequest(const std::string& task,
                                              const std::string& chore) const;

  const std::string& context_file =
      Option("--context FILE",
             "A file, such as a diff, to put at /input/context; - reads stdin",
             {.may_be_empty = true});
  const std::string& repo = Option(
      "--repo URL", "A Git URL, path, or pull or merge request to put at /repo",
      {.may_be_empty = true});
  const std::string& head = Option(
      "--head REF", "The branch, tag or commit to check out (default: HEAD)",
      {.may_be_empty = true});
  const std::string& base = Option(
      "--base REF", "The ref to compare the change with, or else to start from",
      {.may_be_empty = true});
};

struct DecisionFlags : virtual Flags {
  const std::string& note = Option(
      "--note TEXT", "A comment to record in the ledger; it is not published",
      {.may_be_empty = true});
  const bool& acknowledge_blocks =
      Switch("--acknowledge-blocks",
             "Confirm that you have read the task's blocked actions");
  const bool& override_hold =
      Switch("--override-hold",
             "Approve even though the audit agent holds the proposal");
};

// What `verify` and `export` cover.
struct Scope {
  std::string task_id;
  v1::TimeRange time;
  std::optional<CheckpointNote> since;
};

struct ScopeFlags : virtual Flags {
  absl::StatusOr<Scope> Parse() const;

  const std::string& id =
      Option("ID", "The task's id (default: the whole ledger)");
  const std::string& since = Option(
      "--since CHECKPOINT",
      "Start at a checkpoint file, an RFC 3339 time, or a time ago (12h)");
  const std::string& until =
      Option("--until TIME", "Stop at this time, or this long ago");
};

// For `repo add` and `agent add`.
struct SourceFlags : virtual Flags {
  const bool& yes = Switch("-y,--yes", "Fetch and build without asking");
  const Strings& sources = Option<Strings>(
      "--source KIND=URL",
      "Get this kind of package from here; the kind files adds a further place "
      "to download from; may be repeated");
  const Strings& addresses =
      Option<Strings>("--address RANGE",
                      "A private address that the sources have for the "
                      "executor; may be repeated",
                      {.may_be_empty = true});
};

}  // namespace agentvault::cli

#endif  // CLI_COMMANDS_SHARED_FLAGS_H_
