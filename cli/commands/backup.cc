// A backup is a directory laid out like a home, with a file of checksums.

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>
#include <ranges>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "cli/audit/scope.h"
#include "cli/commands/commands.h"
#include "cli/connection.h"
#include "cli/console.h"
#include "cli/local/local_token.h"
#include "cli/local/run_state.h"
#include "lib/access/bootstrap.h"
#include "lib/base/files.h"
#include "lib/base/json.h"
#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/base/unique_fd.h"
#include "lib/config/settings.h"
#include "lib/crypto/crypto.h"
#include "lib/rpc/remote_ledger.h"
#include "lib/tlog/known_checkpoints.h"
#include "lib/tlog/signed_note.h"
#include "re2/re2.h"

namespace agentvault::cli {
namespace {

constexpr const char* kSums = "SHA256SUMS";
// What a restore replaces. Checkpoints are only ever added to.
constexpr std::array kReplaced = {"ledger",       "keys",   "policy.toml",
                                  "gateway.toml", "chores", "tools"};

absl::StatusOr<std::string> HashFile(const Path& file) {
  Hasher hasher;
  RETURN_IF_ERROR(ReadInPieces(file, [&hasher](absl::string_view bytes) {
    hasher.Add(bytes);
    return absl::OkStatus();
  }));
  return absl::BytesToHexString(hasher.Finish());
}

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

// Copies a file or a directory, if there is one, synced and private.
absl::Status Copy(const Path& from, const Path& to) {
  if (!Exists(from)) return absl::OkStatus();
  if (std::error_code ignored; !std::filesystem::is_directory(from, ignored)) {
    ASSIGN_OR_RETURN(NewFile file, NewFile::Create(to));
    RETURN_IF_ERROR(ReadInPieces(
        from, [&file](absl::string_view bytes) { return file.Append(bytes); }));
    return file.Commit();
  }
  RETURN_IF_ERROR(MakeDirectories(to));
  ASSIGN_OR_RETURN(const std::vector<Path> entries, ListDirectory(from));
  for (const Path& entry : entries) {
    RETURN_IF_ERROR(Copy(entry, to / entry.filename()));
  }
  return absl::OkStatus();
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
        return Invalid("the ledger sent a file named '", OneLine(name), "'");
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
    return Invalid(backup.string(), " is not a backup");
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

// Nothing is deleted: what is in the way goes to `aside`.
absl::Status MoveAside(const Path& home, const Path& name, const Path& aside) {
  if (!Exists(home / name)) return absl::OkStatus();
  RETURN_IF_ERROR(MakeDirectories((aside / name).parent_path()));
  return Rename(home / name, aside / name);
}

Path ArchiveFor(const Path& home) {
  return home / "archive" /
         absl::FormatTime("%Y%m%dT%H%M%E3SZ", absl::Now(), absl::UTCTimeZone());
}

absl::StatusOr<v1::Loss> FindLoss(const Invocation& invocation,
                                  const VerifierKey& root,
                                  const SigningKey& root_key) {
  const Settings& settings = invocation.settings;
  if (Exists(settings.LedgerDirectory() / "CURRENT")) {
    // A read-only ledger could not grant a token in the place of a lost one.
    ASSIGN_OR_RETURN(const auto ledger, ConnectAsRoot(invocation, root_key));
    ASSIGN_OR_RETURN(const v1::LedgerStatus status, ledger->GetLedgerStatus());
    if (status.has_shortfall()) return status.shortfall();
    return Precondition(
        "the ledger is not behind any checkpoint that it knows, so there is no "
        "loss to name");
  }
  // The whole store is gone.
  ASSIGN_OR_RETURN(
      const auto known,
      ReadKnownCheckpoints(settings.CheckpointDirectory(),
                           std::string(absl::StripSuffix(root.name, "/root"))));
  if (known.empty()) {
    return Precondition(
        "no checkpoint of this log is known; put the latest one in ",
        settings.CheckpointDirectory().string());
  }
  return LossUpTo(known.back().checkpoint, 0);
}

}  // namespace

Exit Backup(const Invocation& invocation, const std::string& directory) {
  const Path out = (Path(directory) / "").parent_path();
  if (const auto entries = ListDirectory(out);
      !entries.ok() || !entries->empty()) {
    return Invalid(out.string(), " is in the way; name a new directory");
  }
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  const Path staging = out.string() + ".partial-" + NewUuid();
  const absl::Cleanup tidy = [&staging] { RemoveTree(staging).IgnoreError(); };

  ASSIGN_OR_RETURN(const v1::SignedCheckpoint latest,
                   connection->ledger().GetCheckpoint({}));
  ASSIGN_OR_RETURN(const CheckpointNote note,
                   CheckpointNote::Parse(latest.note()));
  const Path& home = invocation.settings.home;
  const bool with_keys = connection->is_local();
  ASSIGN_OR_RETURN(const std::string keys_before, Checksums(home, "keys"));
  RETURN_IF_ERROR(FetchStore(connection->ledger(), staging / "ledger"));
  RETURN_IF_ERROR(KeepCheckpoint(staging / "checkpoints", note));
  if (with_keys) {
    for (const char* name : kReplaced | std::views::drop(1)) {
      RETURN_IF_ERROR(Copy(home / name, staging / name));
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
          with_keys ? "It holds private keys: keep it as you keep them.\n"
                    : "It holds no keys, since they are not on this host.\n"));
}

Exit Restore(const Invocation& invocation, const std::string& directory,
             const std::string& checkpoint) {
  const Settings& settings = invocation.settings;
  const Path backup = directory;
  RETURN_IF_ERROR(MakeDirectories(settings.home / "run"));
  const absl::StatusOr<UniqueFd> lock = LockAsSupervisor(settings.home);
  if (!lock.ok()) {
    return Precondition(
        "the services are running; stop them with `agent-vault down`");
  }
  RETURN_IF_ERROR(CheckBackup(backup));
  if (!Exists(backup / "keys") && !Exists(settings.KeyFile("log"))) {
    return Invalid("neither the backup nor this home has the log's keys");
  }
  ASSIGN_OR_RETURN(std::vector<Path> checkpoints,
                   ListDirectory(backup / "checkpoints"));
  if (!checkpoint.empty()) checkpoints.emplace_back(checkpoint);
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
  const Path aside = ArchiveFor(settings.home);
  RETURN_IF_ERROR(RemoveTree(staging));
  RETURN_IF_ERROR(MakeDirectories(staging));
  for (const char* name : kReplaced) {
    RETURN_IF_ERROR(Copy(backup / name, staging / name));
  }
  RETURN_IF_ERROR(MoveAside(settings.home, "provenance.log", aside));
  for (const char* name : kReplaced) {
    if (!Exists(staging / name)) continue;
    RETURN_IF_ERROR(MoveAside(settings.home, name, aside));
    RETURN_IF_ERROR(Rename(staging / name, settings.home / name));
  }
  RETURN_IF_ERROR(RemoveTree(staging));
  return invocation.Show(
      {{"home", settings.home},
       {"archive", Exists(aside) ? Json(aside) : Json()}},
      absl::StrCat(
          "Restored ", settings.home.string(), ".\n",
          Exists(aside) ? "What it held is in " + aside.string() + ".\n" : "",
          "Run `agent-vault up`. If the backup is behind a known checkpoint, "
          "the ledger will be read-only.\n"));
}

Exit Reopen(const Invocation& invocation, const std::string& root_file,
            bool confirmed) {
  const Settings& settings = invocation.settings;
  ASSIGN_OR_RETURN(const VerifierKey pinned,
                   ReadVerifierKey(settings.RootKeyFile()));
  ASSIGN_OR_RETURN(const SigningKey root,
                   SigningKey::Load(root_file.empty() ? settings.KeyFile("root")
                                                      : Path(root_file)));
  if (root.public_key().bytes() != pinned.key.bytes()) {
    return Invalid("that is not this log's root key");
  }
  ASSIGN_OR_RETURN(const v1::Loss loss, FindLoss(invocation, pinned, root));
  if (!confirmed) {
    RETURN_IF_ERROR(invocation.CheckCanAsk());
    Say(absl::StrCat(
        "This gives up positions ", LostRange(loss), " of ",
        OneLine(loss.origin()), ". It stops the services, archives the log in ",
        settings.home.string(), ", and ends every token and service key."));
    if (!Confirm("Open a new log?"))
      return invocation.Show({}, "Nothing was changed.\n", kExitNegative);
  }
  RETURN_IF_ERROR(StopServices(settings.home).status());

  // Keys and tokens are all new, since their revocation may be among the loss.
  const Path archive = ArchiveFor(settings.home);
  for (const char* name : {"ledger", "keys", "checkpoints", "provenance.log",
                           "executor/spool", "gateway"}) {
    RETURN_IF_ERROR(MoveAside(settings.home, name, archive));
  }
  RETURN_IF_ERROR(
      CreateLog(settings, {.keys = {{v1::ROLE_ROOT, root}}, .loss = loss}));
  RETURN_IF_ERROR(Copy(archive / "keys/root.pem", settings.KeyFile("root")));
  return invocation.Show(
      {{"loss", ToFullJson(loss)}, {"archive", archive}},
      absl::StrCat("Stopped the services, and opened a new log under the same "
                   "root key. It names the "
                   "loss of positions ",
                   LostRange(loss), " of ", loss.origin(), ".\n",
                   "The old log is in ", archive.string(),
                   ", which is a home of its own.\n",
                   "Run `agent-vault up`, and make tokens again. Auditors go "
                   "on with `verify --accept-loss ",
                   LostRange(loss), "`.\n",
                   "Publishing waits for `agent-vault reconcile`.\n"));
}

}  // namespace agentvault::cli
