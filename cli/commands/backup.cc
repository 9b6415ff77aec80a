// A backup is a directory laid out like a home, with a file of checksums.

#include <algorithm>
#include <filesystem>
#include <ranges>
#include <set>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "cli/arguments.h"
#include "cli/commands/commands.h"
#include "cli/connection.h"
#include "cli/local/home.h"
#include "cli/local/run_state.h"
#include "lib/base/status.h"
#include "lib/tlog/known_checkpoints.h"
#include "re2/re2.h"

namespace agentvault::cli {
namespace {

constexpr const char* kSums = "SHA256SUMS";
// What a restore replaces. Checkpoints are only ever added.
constexpr std::array kReplaced = {"ledger",       "keys",   "policy.toml",
                                  "gateway.toml", "chores", "tools",
                                  "agents"};

// As `sha256sum` writes it, for the files below `directory / below`.
absl::StatusOr<std::string> Checksums(const Path& directory,
                                      const Path& below = "") {
  ASSIGN_OR_RETURN(const std::vector<Path> entries,
                   ListDirectory(directory / below));
  std::string sums;
  for (const Path& entry : entries) {
    const Path name = below / entry.filename();
    if (name == kSums) continue;
    std::error_code ignored;
    const bool is_directory = std::filesystem::is_directory(
        std::filesystem::symlink_status(entry, ignored));
    ASSIGN_OR_RETURN(const std::string more, is_directory
                                                 ? Checksums(directory, name)
                                                 : HashFile(entry));
    absl::StrAppend(&sums, more,
                    is_directory ? "" : "  " + name.string() + "\n");
  }
  return sums;
}

absl::Status FetchStore(RemoteLedger& ledger, const Path& directory) {
  static const LazyRE2 kFileName = {R"(\w[\w.-]{0,63})"};
  RETURN_IF_ERROR(MakeDirectories(directory));
  std::string name;
  std::optional<NewFile> file;
  RETURN_IF_ERROR(ledger.Backup([&](const v1::FileChunk& chunk) {
    if (!file || chunk.name() != name) {
      if (file) RETURN_IF_ERROR(file->Commit());
      name = chunk.name();
      if (!RE2::FullMatch(name, *kFileName)) {
        return Invalid("the ledger sent an invalid file name: '", OneLine(name),
                       "'");
      }
      ASSIGN_OR_RETURN(NewFile next, NewFile::Create(directory / name));
      file.emplace(std::move(next));
    }
    return file->Append(chunk.data());
  }));
  return file ? file->Commit()
              : absl::DataLossError("the ledger sent no files");
}

absl::Status CheckFormat(const Path& backup) {
  ASSIGN_OR_RETURN(const std::string text,
                   ReadFile(backup / "ledger" / kStoreFormatFile));
  if (uint64_t format = 0;
      absl::SimpleAtoi(text, &format) && format <= kStoreFormat) {
    return absl::OkStatus();
  }
  return Precondition("the backup has format ",
                      OneLine(absl::StripAsciiWhitespace(text), 20),
                      ", and this release reads format ", kStoreFormat,
                      "; run a newer release");
}

absl::Status CheckBackup(const Path& backup) {
  if (!Exists(backup / kSums) || !Exists(backup / "ledger/CURRENT")) {
    return Invalid(backup.string(), " is not a backup directory");
  }
  ASSIGN_OR_RETURN(const std::string listed,
                   ReadFile(backup / kSums, size_t{64} << 20));
  ASSIGN_OR_RETURN(const std::string found, Checksums(backup));
  const std::set<std::string> expected = absl::StrSplit(listed, '\n');
  const std::set<std::string> actual = absl::StrSplit(found, '\n');
  std::vector<std::string> differing;
  std::ranges::set_symmetric_difference(expected, actual,
                                        std::back_inserter(differing));
  if (differing.empty()) return CheckFormat(backup);
  return absl::DataLossError(
      absl::StrCat("the backup is damaged: ",
                   OneLine(differing[0].substr(differing[0].rfind(' ') + 1)),
                   " does not match ", kSums));
}

struct BackupFlags : Flags {
  const std::string& directory =
      Option("DIRECTORY", "A new directory", {.required = true});
};

Exit Backup(const Invocation& invocation, const BackupFlags& flags) {
  const Path out = (Path(flags.directory) / "").parent_path();
  RETURN_IF_ERROR(CheckNewDirectory(out));
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  const Path staging = out.string() + ".partial-" + NewUuid();
  const absl::Cleanup tidy = [&staging] { RemoveTree(staging).IgnoreError(); };

  ASSIGN_OR_RETURN(const v1::SignedCheckpoint latest,
                   connection->ledger().GetCheckpoint({}));
  ASSIGN_OR_RETURN(const CheckpointNote note,
                   CheckpointNote::Parse(latest.note()));
  const Path& home = invocation.settings.home;
  const bool with_keys = connection->config().local;
  ASSIGN_OR_RETURN(const std::string keys_before, Checksums(home, "keys"));
  RETURN_IF_ERROR(FetchStore(connection->ledger(), staging / "ledger"));
  RETURN_IF_ERROR(KeepCheckpoint(staging / "checkpoints", note));
  if (with_keys) {
    for (const char* name : kReplaced | std::views::drop(1)) {
      RETURN_IF_ERROR(CopyTree(home / name, staging / name));
    }
    ASSIGN_OR_RETURN(const std::string keys_copied, Checksums(staging, "keys"));
    if (keys_copied != keys_before) {
      return Unavailable("a key was rotated during the backup; run it again");
    }
  }
  ASSIGN_OR_RETURN(const std::string sums, Checksums(staging));
  RETURN_IF_ERROR(WriteFile(staging / kSums, sums));
  RETURN_IF_ERROR(Rename(staging, out));
  return invocation.Show(
      {{"out", out}, {"size", note.checkpoint.size}, {"keys", with_keys}},
      absl::StrCat(
          "Backed up at least ", Plural(note.checkpoint.size, "commit"), " to ",
          out.string(), ".\n",
          with_keys ? "It holds private keys, so store it securely.\n"
                    : "It holds no keys, because they are on another host.\n"));
}

struct RestoreFlags : Flags {
  const std::string& directory =
      Option("DIRECTORY", "The backup", {.required = true});
  const std::string& checkpoint =
      Option("--checkpoint FILE",
             "The latest checkpoint that anyone is known to hold");
};

Exit Restore(const Invocation& invocation, const RestoreFlags& flags) {
  const Settings& settings = invocation.settings;
  const Path backup = flags.directory;
  RETURN_IF_ERROR(MakeDirectories(settings.home / "run"));
  const absl::StatusOr<UniqueFd> lock = LockAsSupervisor(settings.home);
  if (!lock.ok()) {
    return Precondition(
        "the services are running; stop them with `agent-vault down`");
  }
  RETURN_IF_ERROR(CheckBackup(backup));
  if (!Exists(backup / "keys") && !Exists(settings.KeyFile("log"))) {
    return Invalid(
        "the ledger's keys are in neither the backup nor AGENT_VAULT_HOME");
  }
  ASSIGN_OR_RETURN(std::vector<Path> checkpoints,
                   ListDirectory(backup / "checkpoints"));
  if (!flags.checkpoint.empty()) checkpoints.emplace_back(flags.checkpoint);
  std::string origin;
  for (const Path& file : checkpoints) {
    ASSIGN_OR_RETURN(const CheckpointNote note, ReadCheckpointFile(file));
    if (origin.empty()) origin = note.checkpoint.origin;
    if (note.checkpoint.origin != origin) {
      return Invalid(file.string(), " is a checkpoint of ",
                     OneLine(note.checkpoint.origin), ", and the backup is of ",
                     OneLine(origin));
    }
    RETURN_IF_ERROR(KeepCheckpoint(settings.CheckpointDirectory(), note));
  }

  const Path staging = settings.home / "restoring";
  const Path archive = NewArchivePath(settings.home);
  RETURN_IF_ERROR(RemoveTree(staging));
  RETURN_IF_ERROR(MakeDirectories(staging));
  for (const char* name : kReplaced) {
    RETURN_IF_ERROR(CopyTree(backup / name, staging / name));
  }
  RETURN_IF_ERROR(MoveToArchive(settings.home, "provenance.log", archive));
  for (const char* name : kReplaced) {
    if (!Exists(staging / name)) continue;
    RETURN_IF_ERROR(MoveToArchive(settings.home, name, archive));
    RETURN_IF_ERROR(Rename(staging / name, settings.home / name));
  }
  RETURN_IF_ERROR(RemoveTree(staging));
  return invocation.Show(
      {{"home", settings.home},
       {"archive", Exists(archive) ? Json(archive) : Json()}},
      absl::StrCat("Restored ", settings.home.string(), ".\n",
                   Exists(archive)
                       ? "The old files are in " + archive.string() + ".\n"
                       : "",
                   "Run `agent-vault up`. If the backup is behind a known "
                   "checkpoint, the ledger will be read-only.\n"));
}

}  // namespace

void AddBackupCommands(Subcommand& program) {
  program.Add("backup", "Back up the running ledger and the keys", Backup);
  program.Add("restore", "Restore a backup, archiving what it replaces",
              Restore);
}

}  // namespace agentvault::cli
