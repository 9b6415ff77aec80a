#include "absl/strings/strip.h"
#include "cli/commands/shared_flags.h"
#include "cli/keys.h"
#include "cli/local/home.h"
#include "cli/local/run_state.h"
#include "cli/local_token.h"
#include "lib/base/proto_json.h"
#include "lib/base/text.h"
#include "lib/tlog/known_checkpoints.h"

namespace agentvault::cli {
namespace {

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
        "the ledger is not behind any known checkpoint, so there is no loss to "
        "record");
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

struct ReopenFlags : RootKeyFlag {
  const bool& yes = Switch("-y,--yes", "Reopen without asking");
};

Exit Reopen(const Invocation& invocation, const ReopenFlags& flags) {
  const Settings& settings = invocation.settings;
  ASSIGN_OR_RETURN(const VerifierKey pinned,
                   ReadVerifierKey(settings.RootKeyFile()));
  ASSIGN_OR_RETURN(const SigningKey root, LoadRootKey(settings, flags.root));
  if (root.public_key().bytes() != pinned.key.bytes()) {
    return Invalid("the key given is not this log's root key");
  }
  ASSIGN_OR_RETURN(const v1::Loss loss, FindLoss(invocation, pinned, root));
  if (!flags.yes) {
    RETURN_IF_ERROR(invocation.CheckCanAsk());
    Say(absl::StrCat("This abandons positions ", LostRange(loss), " of ",
                     OneLine(loss.origin()),
                     ". It stops the services, archives the log in ",
                     settings.home.string(),
                     ", and invalidates every token and service key."));
    if (!Confirm("Open a new log?"))
      return invocation.Show({}, "Nothing was changed.\n", kExitNegative);
  }
  RETURN_IF_ERROR(StopServices(settings.home).status());

  // Keys and tokens are all new, since their revocation may be among the loss.
  const Path archive = NewArchivePath(settings.home);
  for (const char* name : {"ledger", "keys", "checkpoints", "provenance.log",
                           "executor/spool", "gateway"}) {
    RETURN_IF_ERROR(MoveToArchive(settings.home, name, archive));
  }
  RETURN_IF_ERROR(
      CreateLog(settings, {.keys = {{v1::ROLE_ROOT, root}}, .loss = loss}));
  RETURN_IF_ERROR(
      CopyTree(archive / "keys/root.pem", settings.KeyFile("root")));
  return invocation.Show(
      {{"loss", ToFullJson(loss)}, {"archive", archive}},
      absl::StrCat(
          "Stopped the services, and opened a new log under the same root key. "
          "It records the loss of positions ",
          LostRange(loss), " of ", loss.origin(), ".\n", "The old log is in ",
          archive.string(), ", which can be used as an AGENT_VAULT_HOME.\n",
          "Run `agent-vault up`, and create new tokens. Auditors continue with "
          "`verify --accept-loss ",
          LostRange(loss), "`.\n",
          "Nothing is published until you run `agent-vault reconcile`.\n"));
}

}  // namespace

void AddReopenCommand(Subcommand& program) {
  program.Add("reopen", "Start a new ledger that records a loss", Reopen);
}

}  // namespace agentvault::cli
