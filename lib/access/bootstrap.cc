#include "lib/access/bootstrap.h"

#include <set>
#include <string>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "agentvault/v1/ledger.pb.h"
#include "lib/access/credentials.h"
#include "lib/base/files.h"
#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/record/commit.h"
#include "lib/tlog/signed_note.h"

namespace agentvault {
namespace {

absl::Status CheckHomeIsFree(const Settings& settings) {
  ASSIGN_OR_RETURN(const auto keys,
                   ListDirectory(settings.RootKeyFile().parent_path()));
  ASSIGN_OR_RETURN(auto ledger, ListDirectory(settings.LedgerDirectory()));
  std::erase(ledger, settings.LedgerDirectory() / kBootstrapFile);
  if (keys.empty() && ledger.empty()) return absl::OkStatus();
  return absl::AlreadyExistsError(
      absl::StrCat(settings.home.string(), " already holds ",
                   keys.empty() ? "a ledger, but not its keys" : "keys"));
}

absl::StatusOr<v1::ListCommitsResponse> FirstCommits(const std::string& origin,
                                                     const NewLog& log,
                                                     const std::string& token) {
  v1::ListCommitsResponse first;
  const auto append = [&](const v1::Commit& commit, v1::Role signer) {
    v1::LogEntry& entry = *first.add_entries();
    entry.set_position(first.entries_size() - 1);
    *entry.mutable_commit() = SignCommit(commit, log.keys.at(signer));
    return HashId({entry.commit().data()});
  };
  v1::Commit genesis;
  genesis.mutable_genesis()->set_origin(origin);
  if (log.loss) *genesis.mutable_genesis()->mutable_loss() = *log.loss;
  std::string head = append(genesis, v1::ROLE_ROOT);

  std::set<std::string> used = {
      log.keys.at(v1::ROLE_ROOT).public_key().ToString()};
  for (const v1::Role role : kKeyRoles) {
    v1::Commit commit;
    commit.add_parents(head);
    commit.mutable_key_grant()->set_role(role);
    commit.mutable_key_grant()->set_key(
        log.keys.at(role).public_key().ToString());
    if (!used.insert(commit.key_grant().key()).second) {
      return Invalid("one key cannot have two roles");
    }
    head = append(commit, v1::ROLE_ROOT);
  }

  v1::Commit admin;
  admin.mutable_token_grant()->set_name("local");
  admin.mutable_token_grant()->set_token_hash(HashId({token}));
  admin.mutable_token_grant()->add_roles(v1::ROLE_ADMIN);
  append(admin, v1::ROLE_LEDGER);
  return first;
}

}  // namespace

absl::Status CreateLog(const Settings& settings, const NewLog& log) {
  RETURN_IF_ERROR(CheckHomeIsFree(settings));
  NewLog whole = log;
  std::map<Path, std::string> files;
  const auto [root, made_root] =
      whole.keys.emplace(v1::ROLE_ROOT, SigningKey::Generate());
  if (made_root) files[settings.KeyFile("root")] = root->second.ToPem();
  for (const v1::Role role : kKeyRoles) {
    files[settings.KeyFile(NameOf(role))] =
        whole.keys.emplace(role, SigningKey::Generate()).first->second.ToPem();
  }
  const std::string origin =
      "agent-vault/" + absl::BytesToHexString(RandomBytes(8));
  const std::string token = NewToken();
  files[settings.RootKeyFile()] =
      VerifierKey{origin + "/root", root->second.public_key()}.ToString() +
      "\n";
  files[settings.LocalTokenFile()] = token + "\n";
  ASSIGN_OR_RETURN(const auto first, FirstCommits(origin, whole, token));

  // The keys appear last and all at once, so a crash here can be run again.
  const Path staging = settings.home / "keys.new";
  const Path keys = settings.RootKeyFile().parent_path();
  RETURN_IF_ERROR(RemoveTree(staging));
  RETURN_IF_ERROR(MakeDirectories(staging));
  RETURN_IF_ERROR(MakeDirectories(settings.LedgerDirectory()));
  RETURN_IF_ERROR(WriteFile(settings.LedgerDirectory() / kBootstrapFile,
                            first.SerializeAsString()));
  for (const auto& [path, content] : files) {
    RETURN_IF_ERROR(WriteFile(staging / path.filename(), content));
  }
  return Rename(staging, keys);
}

}  // namespace agentvault
