#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/str_format.h"
#include "cli/commands/shared_flags.h"
#include "cli/connection.h"
#include "cli/keys.h"
#include "lib/access/bootstrap.h"
#include "lib/audit/anchor.h"
#include "lib/base/proto_json.h"
#include "lib/base/time.h"
#include "lib/record/commit.h"

namespace agentvault::cli {
namespace {

absl::StatusOr<v1::Role> ParseKeyRole(const std::string& name) {
  for (const v1::Role role : kKeyRoles) {
    if (NameOf(role) == name) return role;
  }
  return Invalid("'", OneLine(name, 60),
                 "' is not one of log, gateway, planner, executor and ledger",
                 name == "root"
                     ? "; the root key never changes, because auditors pin it"
                     : "");
}

// Appends commits signed by the root key.
class RootSigner {
 public:
  static absl::StatusOr<RootSigner> Open(const Invocation& invocation,
                                         const std::string& file) {
    ASSIGN_OR_RETURN(SigningKey key, LoadRootKey(invocation.settings, file));
    ASSIGN_OR_RETURN(auto connection, Connection::Open(invocation));
    ASSIGN_OR_RETURN(KeyRing keys, ReadKeyRing(connection->ledger()));
    if (keys.RoleAt(key.public_key().ToString(), 0) != v1::ROLE_ROOT) {
      return Invalid(file.empty() ? "keys/root.pem" : file,
                     " is not this log's root key");
    }
    return RootSigner(std::move(connection), std::move(key), std::move(keys));
  }

  absl::Status Grant(v1::Role role, const PublicKey& key,
                     const std::string& approver = "") {
    // So that an interrupted rotation can be run again.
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
  bool is_local() const { return connection_->config().local; }
  Exit Show(const Invocation& invocation) const {
    return invocation.Show({{"commits", commits_}}, report_);
  }

 private:
  RootSigner(std::unique_ptr<Connection> connection, SigningKey key,
             KeyRing keys)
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
absl::Status AwaitEmptySpool(const Settings& settings) {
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
      "the executor has not yet delivered commits signed with its old key, so "
      "both keys are still valid; run this command again");
}

absl::Status ReplaceKeys(RootSigner& root, const Settings& settings,
                         const std::vector<v1::Role>& roles,
                         const std::string& pem, bool revoked) {
  if (!root.is_local()) {
    return Invalid(
        "this command replaces only the keys in AGENT_VAULT_HOME; for services "
        "on other hosts, use `key grant` and `key retire`");
  }
  std::map<v1::Role, std::string> fresh;
  for (const v1::Role role : roles) {
    ASSIGN_OR_RETURN(const SigningKey key, pem.empty() ? SigningKey::Generate()
                                                       : SigningKey::Load(pem));
    RETURN_IF_ERROR(root.Grant(role, key.public_key()));
    RETURN_IF_ERROR(WriteFile(settings.KeyFile(NameOf(role)), key.ToPem()));
    fresh[role] = key.public_key().ToString();
  }
  RETURN_IF_ERROR(AwaitEmptySpool(settings));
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

struct PublicKeyFlags : Flags {
  const bool& log =
      Switch("--log", "Print the key that signs checkpoints instead");
};

Exit ShowPublicKey(const Invocation& invocation, const PublicKeyFlags& flags) {
  const auto show = [&](const VerifierKey& key) {
    return invocation.Show({{"key", key.ToString()}}, key.ToString() + "\n");
  };
  if (!flags.log && invocation.settings.url.empty() &&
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
      return show(flags.log ? key : anchor.keys().root().value_or(key));
    }
  }
  return absl::DataLossError("the ledger lists no keys");
}

Exit ListKeys(const Invocation& invocation) {
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  ASSIGN_OR_RETURN(const KeyRing keys, ReadKeyRing(connection->ledger()));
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

struct RotateFlags : RootKeyFlag {
  const Strings& roles = Option<Strings>(
      "ROLE", "log, gateway, planner, executor or ledger (default: all)");
  const std::string& pem = Option("--pem FILE", "Use your own private key");
};

Exit RotateKeys(const Invocation& invocation, const RotateFlags& flags) {
  std::vector<v1::Role> roles;
  for (const std::string& name :
       std::set(flags.roles.begin(), flags.roles.end())) {
    ASSIGN_OR_RETURN(roles.emplace_back(), ParseKeyRole(name));
  }
  if (!flags.pem.empty() && roles.size() != 1) {
    return Invalid("--pem: name the one role that the key is for");
  }
  if (roles.empty()) roles.assign(kKeyRoles.begin(), kKeyRoles.end());
  ASSIGN_OR_RETURN(RootSigner root, RootSigner::Open(invocation, flags.root));
  RETURN_IF_ERROR(ReplaceKeys(root, invocation.settings, roles, flags.pem,
                              /*revoked=*/false));
  return root.Show(invocation);
}

struct GrantFlags : RootKeyFlag {
  const std::string& role =
      Option("ROLE", "log, gateway, planner, executor, ledger or approver",
             {.required = true});
  const std::string& approver = Option("--name NAME", "The approver's name");
  const std::string& pem =
      Option("--pem FILE", "The public key", {.required = true});
};

Exit GrantKey(const Invocation& invocation, const GrantFlags& flags) {
  const bool for_person = flags.role == "approver";
  if (for_person ? !IsName(flags.approver) : !flags.approver.empty()) {
    return Invalid(
        "--name: an approver's key needs a lower-case name, and other keys "
        "take none");
  }
  ASSIGN_OR_RETURN(const v1::Role role,
                   for_person ? v1::ROLE_APPROVER : ParseKeyRole(flags.role));
  ASSIGN_OR_RETURN(const PublicKey key, PublicKey::Load(flags.pem));
  ASSIGN_OR_RETURN(RootSigner root, RootSigner::Open(invocation, flags.root));
  RETURN_IF_ERROR(root.Grant(role, key, flags.approver));
  return root.Show(invocation);
}

struct RetireFlags : RootKeyFlag {
  const std::string& key =
      Option("KEY", "A key from `key list`, or a role", {.required = true});
};

template <bool kRevoked>
Exit RetireKey(const Invocation& invocation, const RetireFlags& flags) {
  const std::string& name = flags.key;
  ASSIGN_OR_RETURN(RootSigner root, RootSigner::Open(invocation, flags.root));
  const bool is_key = PublicKey::Parse(name).ok();
  ASSIGN_OR_RETURN(const v1::Role role,
                   is_key ? root.keys().RoleAt(name, KeyRing::kForever)
                          : ParseKeyRole(name));
  if (role <= v1::ROLE_ROOT) {
    return Invalid("that key is not in use; see `key list`");
  }
  // A service is never left without a key.
  const absl::StatusOr<PublicKey> own =
      PublicKey::Load(invocation.settings.KeyFile(NameOf(role)));
  const bool in_use = !is_key || (own.ok() && own->ToString() == name);
  RETURN_IF_ERROR(
      in_use ? ReplaceKeys(root, invocation.settings, {role}, "", kRevoked)
             : root.Retire(name, kRevoked));
  return root.Show(invocation);
}

Exit Reconcile(const Invocation& invocation, const RootKeyFlag& flags) {
  ASSIGN_OR_RETURN(RootSigner root, RootSigner::Open(invocation, flags.root));
  v1::Commit commit;
  commit.mutable_reconciliation();
  RETURN_IF_ERROR(root.Append(std::move(commit), "Reconciled the loss"));
  return root.Show(invocation);
}

}  // namespace

void AddKeyCommands(Subcommand& program) {
  Subcommand& key = program.Add("key", "Show, rotate and revoke signing keys");
  key.Add("public", "Print the public root key, which auditors pin",
          ShowPublicKey);
  key.Add("list",
          "List every key, and the ledger positions at which it is valid",
          ListKeys);
  key.Add("rotate",
          "Replace keys while the services run, and retire the old ones",
          RotateKeys);
  key.Add("grant",
          "Grant a role to an approver's key, or to a key on another host",
          GrantKey);
  key.Add("retire", "Retire a key, replacing it first if it is in use",
          RetireKey<false>);
  key.Add("revoke",
          "Retire a key, and tell auditors that it may have been stolen",
          RetireKey<true>);
}

void AddReconcileCommand(Subcommand& program) {
  program.Add("reconcile", "Record that the lost commits are accounted for",
              Reconcile);
}

}  // namespace agentvault::cli
