#include <algorithm>
#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "cli/audit/scope.h"
#include "cli/commands/commands.h"
#include "cli/connection.h"
#include "cli/console.h"
#include "lib/access/bootstrap.h"
#include "lib/access/key_ring.h"
#include "lib/audit/anchor.h"
#include "lib/base/files.h"
#include "lib/base/json.h"
#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "lib/config/settings.h"
#include "lib/crypto/crypto.h"
#include "lib/record/commit.h"
#include "lib/record/ledger_api.h"
#include "lib/tlog/signed_note.h"

namespace agentvault::cli {
namespace {

absl::StatusOr<KeyRing> ReadKeys(LogReader& log) {
  const std::optional<VerifierKey> no_pin;
  Anchor anchor(log, no_pin);
  RETURN_IF_ERROR(anchor.Advance());
  return anchor.keys();
}

absl::StatusOr<v1::Role> ParseKeyRole(const std::string& name) {
  for (const v1::Role role : kKeyRoles) {
    if (NameOf(role) == name) return role;
  }
  return Invalid("'", OneLine(name, 60),
                 "' is not one of log, gateway, planner, executor and ledger",
                 name == "root"
                     ? "; the root key never changes, since auditors pin it"
                     : "");
}

// Writes the root's commits.
class Root {
 public:
  static absl::StatusOr<Root> Open(const Invocation& invocation,
                                   const std::string& file) {
    const Path path =
        file.empty() ? invocation.settings.KeyFile("root") : Path(file);
    if (file.empty() && !Exists(path)) {
      return Invalid(
          "the root key is not in this home; give it with --root FILE");
    }
    ASSIGN_OR_RETURN(SigningKey key, SigningKey::Load(path));
    ASSIGN_OR_RETURN(auto connection, Connection::Open(invocation));
    ASSIGN_OR_RETURN(KeyRing keys, ReadKeys(connection->ledger()));
    if (keys.RoleAt(key.public_key().ToString(), 0) != v1::ROLE_ROOT) {
      return Invalid(path.string(), " is not this log's root key");
    }
    return Root(std::move(connection), std::move(key), std::move(keys));
  }

  absl::Status Grant(v1::Role role, const PublicKey& key,
                     const std::string& approver = "") {
    // So that a rotation which was cut short can be run again.
    if (keys_.RoleAt(key.ToString(), KeyRing::kForever) == role) {
      return absl::OkStatus();
    }
    v1::Commit commit;
    commit.mutable_key_grant()->set_role(role);
    commit.mutable_key_grant()->set_name(approver);
    commit.mutable_key_grant()->set_key(key.ToString());
    return Append(std::move(commit), absl::StrCat("Granted the ", NameOf(role),
                                                  " key ", key.ToString()));
  }

  absl::Status Retire(const std::string& key, bool revoked) {
    v1::Commit commit;
    commit.mutable_key_retirement()->set_key(key);
    commit.mutable_key_retirement()->set_revoked(revoked);
    return Append(std::move(commit),
                  absl::StrCat(revoked ? "Revoked the " : "Retired the ",
                               NameOf(keys_.RoleAt(key, KeyRing::kForever)),
                               " key ", key));
  }

  absl::Status Append(v1::Commit commit, const std::string& what) {
    commit.add_parents(keys_.head());
    v1::AppendRequest request;
    *request.mutable_commit() = SignCommit(std::move(commit), key_);
    ASSIGN_OR_RETURN(const v1::AppendResponse response,
                     connection_->ledger().Append(request));
    ASSIGN_OR_RETURN(const Record record,
                     DecodeCommit(request.commit(), response.position()));
    const std::string kind = KindOf(record.commit);
    commits_.push_back({{"id", record.id},
                        {"position", record.position},
                        {"kind", kind},
                        {"body", ToFullJson(record.commit)[kind]}});
    absl::StrAppend(&report_, what, " at position ", record.position, ".\n");
    return keys_.Add(record);
  }

  const KeyRing& keys() const { return keys_; }
  bool is_local() const { return connection_->is_local(); }
  Exit Show(const Invocation& invocation) const {
    return invocation.Show({{"commits", commits_}}, report_);
  }

 private:
  Root(std::unique_ptr<Connection> connection, SigningKey key, KeyRing keys)
      : connection_(std::move(connection)),
        key_(std::move(key)),
        keys_(std::move(keys)) {}

  std::unique_ptr<Connection> connection_;
  SigningKey key_;
  KeyRing keys_;
  Json commits_ = Json::array();
  std::string report_;
};

// What was signed with the old key must reach the ledger before that is
// retired.
absl::Status AwaitSignedWork(const Settings& settings) {
  const Clock::time_point deadline = Clock::now() + std::chrono::minutes(1);
  while (Clock::now() < deadline) {
    SleepFor({}, Millis(500));
    ASSIGN_OR_RETURN(const std::vector<Path> spooled,
                     ListDirectory(settings.home / "executor/spool"));
    if (std::ranges::count(spooled, ".pb", &Path::extension) == 0) {
      return absl::OkStatus();
    }
  }
  return Unavailable(
      "the executor still holds commits under its old key, so both keys are "
      "valid; run this again");
}

absl::Status Replace(Root& root, const Settings& settings,
                     const std::vector<v1::Role>& roles, const std::string& pem,
                     bool revoked) {
  if (!root.is_local()) {
    return Invalid(
        "this replaces the key files of this home's own services; for others, "
        "use `key grant` and `key retire`");
  }
  std::map<v1::Role, std::string> fresh;
  for (const v1::Role role : roles) {
    ASSIGN_OR_RETURN(const SigningKey key, pem.empty() ? SigningKey::Generate()
                                                       : SigningKey::Load(pem));
    RETURN_IF_ERROR(root.Grant(role, key.public_key()));
    RETURN_IF_ERROR(WriteFile(settings.KeyFile(NameOf(role)), key.ToPem()));
    fresh[role] = key.public_key().ToString();
  }
  RETURN_IF_ERROR(AwaitSignedWork(settings));
  for (const auto& [key, grant] : std::map(root.keys().grants())) {
    if (grant.last == KeyRing::kForever && fresh.contains(grant.role) &&
        fresh[grant.role] != key) {
      RETURN_IF_ERROR(root.Retire(key, revoked));
    }
  }
  if (fresh.contains(v1::ROLE_LOG)) {
    Say("Give any witness the new key from `agent-vault key public --log`.");
  }
  return absl::OkStatus();
}

}  // namespace

Exit ShowPublicKey(const Invocation& invocation, bool of_log) {
  const auto show = [&](const VerifierKey& key) {
    return invocation.Show({{"key", key.ToString()}}, key.ToString() + "\n");
  };
  if (!of_log && invocation.settings.url.empty() &&
      Exists(invocation.settings.RootKeyFile())) {
    ASSIGN_OR_RETURN(const VerifierKey root,
                     ReadVerifierKey(invocation.settings.RootKeyFile()));
    return show(root);
  }
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  const std::optional<VerifierKey> no_pin;
  Anchor anchor(connection->ledger(), no_pin);
  RETURN_IF_ERROR(anchor.Advance());
  for (const VerifierKey& key :
       anchor.keys().LogKeys(anchor.checkpoint().size)) {
    if (anchor.note().note.IsSignedBy(key)) {
      return show(of_log ? key : anchor.keys().root().value_or(key));
    }
  }
  return absl::DataLossError("the ledger lists no keys");
}

Exit ListKeys(const Invocation& invocation) {
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  ASSIGN_OR_RETURN(const KeyRing keys, ReadKeys(connection->ledger()));
  std::vector<std::pair<std::string, KeyRing::Grant>> grants(
      keys.grants().begin(), keys.grants().end());
  std::ranges::sort(grants, {},
                    [](const auto& grant) { return grant.second.first; });
  Json json = Json::array();
  std::string text =
      absl::StrFormat("%-8s  %-52s  %s\n", "ROLE", "KEY", "POSITIONS");
  for (const auto& [key, grant] : grants) {
    const bool live = grant.last == KeyRing::kForever;
    json.push_back({{"role", NameOf(grant.role)},
                    {"key", key},
                    {"name", grant.name},
                    {"first", grant.first},
                    {"last", live ? Json() : Json(grant.last)},
                    {"revoked", grant.revoked}});
    absl::StrAppendFormat(&text, "%-8s  %s  %d %s%s%s\n", NameOf(grant.role),
                          key, grant.first,
                          live ? "on" : absl::StrCat("to ", grant.last),
                          grant.revoked ? " (revoked)" : "",
                          grant.name.empty() ? "" : ", " + grant.name);
  }
  return invocation.Show({{"keys", json}}, text);
}

Exit RotateKeys(const Invocation& invocation, const KeyFlags& flags) {
  std::vector<v1::Role> roles;
  for (const std::string& name :
       std::set(flags.names.begin(), flags.names.end())) {
    ASSIGN_OR_RETURN(roles.emplace_back(), ParseKeyRole(name));
  }
  if (!flags.pem.empty() && roles.size() != 1) {
    return Invalid("--pem: name the one role that the key is for");
  }
  if (roles.empty()) roles.assign(kKeyRoles.begin(), kKeyRoles.end());
  ASSIGN_OR_RETURN(Root root, Root::Open(invocation, flags.root));
  RETURN_IF_ERROR(
      Replace(root, invocation.settings, roles, flags.pem, /*revoked=*/false));
  return root.Show(invocation);
}

Exit GrantKey(const Invocation& invocation, const KeyFlags& flags) {
  const bool for_person = flags.names.at(0) == "approver";
  if (for_person ? !IsName(flags.approver) : !flags.approver.empty()) {
    return Invalid(
        "--name: an approver's key, and no other, needs a plain lower-case "
        "name");
  }
  ASSIGN_OR_RETURN(const v1::Role role, for_person
                                            ? v1::ROLE_APPROVER
                                            : ParseKeyRole(flags.names.at(0)));
  ASSIGN_OR_RETURN(const PublicKey key, PublicKey::Load(flags.pem));
  ASSIGN_OR_RETURN(Root root, Root::Open(invocation, flags.root));
  RETURN_IF_ERROR(root.Grant(role, key, flags.approver));
  return root.Show(invocation);
}

Exit RetireKey(const Invocation& invocation, const KeyFlags& flags,
               bool revoked) {
  const std::string& name = flags.names.at(0);
  ASSIGN_OR_RETURN(Root root, Root::Open(invocation, flags.root));
  const bool is_key = PublicKey::Parse(name).ok();
  ASSIGN_OR_RETURN(const v1::Role role,
                   is_key ? root.keys().RoleAt(name, KeyRing::kForever)
                          : ParseKeyRole(name));
  if (role <= v1::ROLE_ROOT) {
    return Invalid("that is not a key that is in use; see `key list`");
  }
  // A service is never left without a key.
  const absl::StatusOr<PublicKey> own =
      PublicKey::Load(invocation.settings.KeyFile(NameOf(role)));
  const bool in_use = !is_key || (own.ok() && own->ToString() == name);
  RETURN_IF_ERROR(in_use
                      ? Replace(root, invocation.settings, {role}, "", revoked)
                      : root.Retire(name, revoked));
  return root.Show(invocation);
}

Exit Reconcile(const Invocation& invocation, const KeyFlags& flags) {
  ASSIGN_OR_RETURN(Root root, Root::Open(invocation, flags.root));
  v1::Commit commit;
  commit.mutable_reconciliation();
  RETURN_IF_ERROR(root.Append(std::move(commit), "Reconciled the loss"));
  return root.Show(invocation);
}

}  // namespace agentvault::cli
