#include "lib/provenance/bootstrap.h"

#include <cstdio>
#include <map>
#include <string>

#include "absl/strings/escaping.h"
#include "lib/access/credentials.h"
#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/provenance/commit.h"
#include "lib/provenance/note.h"

namespace agentvault {

absl::Status CreateLog(const Settings& settings) {
  const Path keys = settings.RootKeyFile().parent_path();
  ASSIGN_OR_RETURN(const auto old_keys, ListDirectory(keys));
  ASSIGN_OR_RETURN(auto old_ledger, ListDirectory(settings.LedgerDirectory()));
  std::erase(old_ledger, settings.LedgerDirectory() / kBootstrapFile);
  if (!old_keys.empty() || !old_ledger.empty()) {
    return absl::AlreadyExistsError(
        absl::StrCat(settings.home.string(), " already holds ",
                     old_keys.empty() ? "a ledger, but not its keys" : "keys"));
  }

  v1::ListCommitsResponse first;
  const auto append = [&first](const v1::Commit& commit,
                               const SigningKey& key) {
    v1::LogEntry& entry = *first.add_entries();
    entry.set_position(first.entries_size() - 1);
    *entry.mutable_commit() = SignCommit(commit, key);
  };
  const std::string origin =
      "agent-vault/" + absl::BytesToHexString(RandomBytes(8));
  const SigningKey root = SigningKey::Generate();
  const std::string token = NewToken();
  std::map<Path, std::string> files = {
      {settings.KeyFile("root"), root.ToPem()},
      {settings.RootKeyFile(),
       VerifierKey{origin + "/root", root.public_key()}.ToString() + "\n"},
      {settings.LocalTokenFile(), token + "\n"}};
  v1::Commit commit;
  commit.mutable_genesis()->set_origin(origin);
  append(commit, root);
  for (const v1::Role role : {v1::ROLE_LOG, v1::ROLE_GATEWAY, v1::ROLE_PLANNER,
                              v1::ROLE_EXECUTOR, v1::ROLE_LEDGER}) {
    const SigningKey key = SigningKey::Generate();
    files[settings.KeyFile(NameOf(role))] = key.ToPem();
    commit.mutable_key_grant()->set_role(role);
    commit.mutable_key_grant()->set_key(key.public_key().ToString());
    append(commit, root);
    if (role != v1::ROLE_LEDGER) continue;
    commit.mutable_token_grant()->set_name("local");
    commit.mutable_token_grant()->set_token_hash(HashId({token}));
    commit.mutable_token_grant()->add_roles(v1::ROLE_ADMIN);
    append(commit, key);
  }

  // The keys appear last and all at once, so a crash here can be run again.
  const Path staging = settings.home / "keys.new";
  RETURN_IF_ERROR(MakeDirectories(staging));
  RETURN_IF_ERROR(MakeDirectories(settings.LedgerDirectory()));
  RETURN_IF_ERROR(WriteFile(settings.LedgerDirectory() / kBootstrapFile,
                            first.SerializeAsString()));
  for (const auto& [path, content] : files) {
    RETURN_IF_ERROR(WriteFile(staging / path.filename(), content));
  }
  if (std::rename(staging.c_str(), keys.c_str()) != 0) {
    return SystemError("cannot make " + keys.string());
  }
  return absl::OkStatus();
}

}  // namespace agentvault
