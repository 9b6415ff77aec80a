#include "cli/drop/sender.h"

#include <unistd.h>

#include <algorithm>
#include <span>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "cli/invocation.h"
#include "cli/keys.h"
#include "cli/local/posix.h"
#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/config/toml.h"

namespace agentvault::cli {
namespace {

constexpr uint64_t kMaxFetchBytes = uint64_t{2} << 30;
constexpr int kPushTries = 5;

// Skips files that are still being written.
absl::StatusOr<std::vector<Path>> FilesIn(const Path& directory) {
  ASSIGN_OR_RETURN(std::vector<Path> files, ListDirectory(directory));
  std::erase_if(files, [](const Path& file) {
    return file.filename().string().starts_with('.');
  });
  return files;
}

absl::StatusOr<std::vector<SignedNote>> ReadNotes(const Path& directory,
                                                  size_t most) {
  ASSIGN_OR_RETURN(const std::vector<Path> files, FilesIn(directory));
  std::vector<SignedNote> notes;
  for (const Path& file : std::span(files).last(std::min(most, files.size()))) {
    ASSIGN_OR_RETURN(const std::string text, ReadFile(file, kMaxNoteBytes));
    absl::StatusOr<SignedNote> note = SignedNote::Open(text);
    RETURN_IF_ERROR(Annotate(note.status(), file.string()));
    notes.push_back(*std::move(note));
  }
  return notes;
}

absl::Status Put(const Path& file, absl::string_view content) {
  RETURN_IF_ERROR(MakeDirectories(file.parent_path()));
  return WriteFile(file, content);
}

// A note stays in the outbox until it is answered. Before that, a force-push
// could take it away unseen.
absl::Status ClearAnswered(const Path& outbox, const SignedNote& answer) {
  ASSIGN_OR_RETURN(const std::vector<SignedNote> waiting,
                   ReadNotes(outbox, SIZE_MAX));
  const v1::ResultNote& result = answer.note.result();
  for (const SignedNote& note : waiting) {
    const bool decided = note.note.has_approval() &&
                         answer.note.clock() > note.note.clock() &&
                         result.task_id() == note.note.approval().task_id();
    if (decided || note.id == result.answers() ||
        (note.note.has_comment() && note.id == answer.id))
      unlink((outbox / note.id).c_str());
  }
  return absl::OkStatus();
}

uint64_t ReadClock(const Path& directory) {
  uint64_t clock = 0;
  return absl::SimpleAtoi(ReadFile(directory / "clock").value_or(""), &clock)
             ? clock
             : 0;
}

absl::StatusOr<VerifierKey> ParseRoot(const std::string& text) {
  absl::StatusOr<VerifierKey> root =
      VerifierKey::Parse(absl::StripAsciiWhitespace(text));
  if (root.ok() && root->name.ends_with("/root")) return root;
  return Invalid(
      "ledger: expected the root key that `agent-vault key public` prints on "
      "the gateway's host");
}

}  // namespace

absl::StatusOr<KeyRing> KeysIn(const v1::ResultNote& result,
                               const VerifierKey& root) {
  KeyRing keys;
  for (const v1::ResultNote::KeyCommit& key : result.keys()) {
    v1::SignedCommit commit;
    commit.set_data(key.data());
    ASSIGN_OR_RETURN(*commit.mutable_signature(),
                     DecodeBase64(key.signature()));
    ASSIGN_OR_RETURN(const Record record, DecodeCommit(commit, key.position()));
    if (record.commit.author() != root.key.ToString() ||
        !HasValidSignature(commit, record.commit))
      return Invalid("its keys are not signed by the root key");
    RETURN_IF_ERROR(keys.Add(record));
  }
  return keys;
}

absl::StatusOr<Sender> Sender::Create(const Path& directory,
                                      v1::GatekeeperConfig config) {
  if (Exists(directory / "drop.toml"))
    return Invalid(directory.string(), " is already a sender's directory");
  RETURN_IF_ERROR(ParseRoot(config.ledger()).status());
  if (config.remote().empty()) {
    config.set_remote((directory / "workflow.git").string());
    RETURN_IF_ERROR(BareRepo(config.remote()).Init());
  }
  RETURN_IF_ERROR(LoadOrCreateKey(directory / "key.pem").status());
  // A JSON string or list is a TOML one too.
  std::string text;
  const Json settings = ToFullJson(config);
  for (const auto& setting : settings.items()) {
    absl::StrAppend(&text, setting.key(), " = ", DumpJson(setting.value()),
                    "\n");
  }
  RETURN_IF_ERROR(Put(directory / "drop.toml", text));
  return Open(directory);
}

absl::StatusOr<Sender> Sender::Open(const Path& directory) {
  const Path file = directory / "drop.toml";
  if (!Exists(file)) {
    return Invalid("there is no ", file.string(),
                   "; run `agent-vault drop init`");
  }
  UniqueFd lock = LockDirectory(directory);
  ASSIGN_OR_RETURN(const std::string text, ReadFile(file));
  v1::GatekeeperConfig config;
  RETURN_IF_ERROR(MergeToml(text, file.string(), config, [&] {
    return ParseRoot(config.ledger()).status();
  }));
  ASSIGN_OR_RETURN(VerifierKey root, ParseRoot(config.ledger()));
  ASSIGN_OR_RETURN(SigningKey key, SigningKey::Load(directory / "key.pem"));
  return Sender(directory, std::move(lock), std::move(config), std::move(root),
                std::move(key));
}

std::string Sender::origin() const {
  return root_.name.substr(0, root_.name.rfind('/'));
}

bool Sender::Trusts(const SignedNote& note) const {
  const std::string& author = note.note.author();
  if (!note.note.has_result()) {
    return author == key_.public_key().ToString() ||
           std::ranges::count(config_.colleagues(), author) > 0;
  }
  const absl::StatusOr<KeyRing> keys = KeysIn(note.note.result(), root_);
  return keys.ok() &&
         keys->RoleAt(author, KeyRing::kForever) == v1::ROLE_GATEWAY;
}

absl::StatusOr<GitRemote> Sender::RemoteAt(const std::string& url) const {
  GitRemote remote{std::string(absl::StripPrefix(url, "file://")),
                   "x-access-token"};
  // A relative path in drop.toml starts at its directory.
  if (remote.url.find(':') >= remote.url.find('/'))
    remote.url = (directory_ / remote.url).string();
  // The token is only for the dead drop's repository.
  if (url != config_.remote() || config_.token_file().empty()) return remote;
  if (!IsSafeForTokens(url))
    return Invalid("remote: a token is sent only over https, or to this host");
  ASSIGN_OR_RETURN(remote.token,
                   ReadFile(directory_ / config_.token_file(), 8192));
  absl::StripAsciiWhitespace(&remote.token);
  return remote;
}

absl::Status Sender::Keep(const SignedNote& note) const {
  // An untrusted note must not be able to push our clock to its limit.
  if (Trusts(note) && note.note.clock() > ReadClock(directory_))
    RETURN_IF_ERROR(Put(directory_ / "clock", absl::StrCat(note.note.clock())));
  return Put(directory_ / "notes" /
                 absl::StrFormat("%015d-%s.json", note.note.clock(), note.id),
             note.file);
}

absl::StatusOr<SignedNote> Sender::Send(v1::DropNote note) const {
  note.set_clock(ReadClock(directory_) + 1);
  note.set_ledger(origin());
  ASSIGN_OR_RETURN(SignedNote made, SignedNote::Sign(std::move(note), key_));
  RETURN_IF_ERROR(Put(directory_ / "outbox" / made.id, made.file));
  RETURN_IF_ERROR(Keep(made));
  return made;
}

absl::Status Sender::Pull(const DropLog& log, std::string& tip,
                          SyncResult& synced) const {
  const auto on_note = [&](const SignedNote& note, const std::string&) {
    if (note.note.author() != key_.public_key().ToString()) ++synced.received;
    if (!note.note.has_task() && Trusts(note))
      RETURN_IF_ERROR(ClearAnswered(directory_ / "outbox", note));
    return Keep(note);
  };
  const auto on_fault = [&](DropLog::FaultKind kind, const std::string& detail,
                            const std::string&) {
    synced.faults.push_back(absl::StrCat(NameOf(kind), ": ", detail));
    Say("warning: " + synced.faults.back());
    return absl::OkStatus();
  };
  ASSIGN_OR_RETURN(tip, log.ReadSince(tip, {on_note, on_fault}));
  return Put(directory_ / "tip", tip);
}

absl::StatusOr<Sender::SyncResult> Sender::Sync() const {
  SyncResult synced;
  ASSIGN_OR_RETURN(GitRemote remote, RemoteAt(config_.remote()));
  const DropLog log(directory_ / "clone.git", std::move(remote),
                    kMaxFetchBytes);
  std::string tip = ReadFile(directory_ / "tip").value_or("");
  absl::StatusOr<uint64_t> sent = absl::AbortedError("");
  for (int tries = 0; tries < kPushTries && absl::IsAborted(sent.status());
       ++tries) {
    if (const absl::Status pulled = Pull(log, tip, synced); !pulled.ok()) {
      sent = pulled;
      continue;
    }
    ASSIGN_OR_RETURN(const std::vector<SignedNote> outbox,
                     ReadNotes(directory_ / "outbox", SIZE_MAX));
    sent = log.Add(tip, outbox);
  }
  if (!sent.ok()) {
    return Unavailable(
        "the dead drop's repository cannot be reached or written: ",
        sent.status().message());
  }
  synced.sent = *sent;
  // So that the tip which is remembered has what was just pushed.
  if (*sent > 0) RETURN_IF_ERROR(Pull(log, tip, synced));
  return synced;
}

absl::StatusOr<std::vector<SignedNote>> Sender::Notes(size_t most) const {
  return ReadNotes(directory_ / "notes", most);
}

absl::StatusOr<std::string> Sender::SaveDraft(const v1::DropNote& note) const {
  const std::string text = ToStoredJson(note);
  ASSIGN_OR_RETURN(const std::vector<Path> drafts,
                   FilesIn(directory_ / "drafts"));
  if (text.size() > kMaxNoteBytes || drafts.size() >= 1000) {
    return Invalid("the limit is 1,000 drafts of ", kMaxNoteBytes >> 20,
                   " MiB each");
  }
  // Named by its content, so that what a person confirms cannot be swapped.
  std::string id = absl::BytesToHexString(Sha256({text}));
  RETURN_IF_ERROR(Put(directory_ / "drafts" / id, text));
  return id;
}

absl::StatusOr<std::vector<std::pair<std::string, v1::DropNote>>>
Sender::Drafts() const {
  ASSIGN_OR_RETURN(const std::vector<Path> files,
                   FilesIn(directory_ / "drafts"));
  std::vector<std::pair<std::string, v1::DropNote>> drafts;
  for (const Path& file : files) {
    ASSIGN_OR_RETURN(const std::string text, ReadFile(file, kMaxNoteBytes));
    ASSIGN_OR_RETURN(v1::DropNote note, ParseJsonAs<v1::DropNote>(text));
    drafts.emplace_back(absl::BytesToHexString(Sha256({text})),
                        std::move(note));
  }
  return drafts;
}

absl::Status Sender::RemoveDraft(const std::string& id) const {
  return RemoveTree(directory_ / "drafts" / id);
}

absl::Status Sender::Release(const std::string& id) const {
  return Put(directory_ / "released" / id, "");
}

bool Sender::IsReleased(const std::string& id) const {
  return Exists(directory_ / "released" / id);
}

}  // namespace agentvault::cli
