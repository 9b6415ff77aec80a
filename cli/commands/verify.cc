#include "cli/alethech/verify.h"

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"
#include "cli/arguments.h"
#include "cli/audit/proof_text.h"
#include "cli/audit/verdict_text.h"
#include "cli/commands/shared_flags.h"
#include "cli/connection.h"
#include "cli/keys.h"
#include "lib/audit/blob_checker.h"
#include "lib/audit/verifier.h"
#include "lib/base/proto_json.h"
#include "lib/base/text.h"
#include "lib/crypto/crypto.h"
#include "lib/git/git.h"
#include "lib/receipt/receipt.h"
#include "lib/record/approval.h"
#include "lib/record/fault.h"
#include "lib/tlog/known_checkpoints.h"

namespace agentvault::cli {
namespace {

struct Tip {
  std::string commit;
  std::string tree;
  std::string parents;
  std::string ref;
};

// FailedPrecondition, with the reason, if it does not match.
absl::StatusOr<std::string> Match(LogReader& log, VerifyOptions options,
                                  const BareRepo& clone, const Tip& tip) {
  options.task_id = tip.ref.substr(tip.ref.rfind('/') + 1);
  Trail trail;
  options.on_record = [&trail](const Record& record, const v1::SignedCommit&) {
    return trail.Add(record);
  };
  const absl::StatusOr<v1::Verdict> verdict =
      IsUuid(options.task_id) ? Verify(log, options) : NotFound("");
  if (absl::IsNotFound(verdict.status()))
    return Precondition("the ledger has no such task");
  RETURN_IF_ERROR(verdict.status());
  if (!verdict->ok()) {
    return Precondition("its task does not verify: ",
                        DescribeFault(verdict->fault()));
  }
  if (trail.publication() == nullptr)
    return Precondition("its task was never approved and published");

  const v1::Approval& approval = trail.approval()->commit.approval();
  if (tip.parents != approval.change().base())
    return Precondition("it is not one commit on the approved base");
  if (tip.tree != approval.change().tree())
    return Precondition("its tree is not the approved one");
  // The id covers the message too, for a reader who may not see that.
  const std::string& published =
      trail.delivery() == nullptr
          ? ""
          : trail.delivery()->commit.publication_result().commit();
  if (!published.empty() && tip.commit != published)
    return Precondition("it is not the commit that was published");
  const absl::StatusOr<std::optional<std::string>> text =
      FetchBlob(log, options.task_id, approval.change().content());
  if (const auto outgoing =
          ParseJsonAs<v1::Outgoing>(text.value_or(std::nullopt).value_or(""));
      outgoing.ok()) {
    ASSIGN_OR_RETURN(const std::string object,
                     clone.Run({{"cat-file", "commit", tip.commit}}));
    if (object.substr(object.find("\n\n") + 2) != CommitMessage(*outgoing))
      return Precondition("its message is not the approved one");
  }
  return "approved by " + DescribeApprover(approval);
}

struct BranchVerdict {
  std::string branch;
  bool ok = false;
  // Who approved it, or what is wrong.
  std::string reason;
};

// Matches each `agent-vault/*` branch of a repository, and each that a clone
// tracks, to the approval in its task's verified record. `trust` gives the keys
// and checkpoints to verify with.
absl::StatusOr<std::vector<BranchVerdict>> CheckBranches(
    LogReader& log, const VerifyOptions& trust, const std::string& repo) {
  std::error_code ignored;
  const BareRepo clone(std::filesystem::temp_directory_path(ignored) /
                       ("agent-vault-" + NewUuid()));
  const absl::Cleanup remove = [&clone] {
    RemoveTree(clone.directory()).IgnoreError();
  };
  RETURN_IF_ERROR(clone.Init());
  const GitRemote remote{
      RepositoryArgument(std::string(absl::StripPrefix(repo, "file://")))};
  const auto listed =
      clone.ListRemote(remote, {absl::StrCat(kBranchPrefix, "*")});
  if (!listed.ok()) {
    return Invalid("--repo: ", listed.status().message(),
                   "; for a private repository, give the path of a clone");
  }

  std::vector<BranchVerdict> verdicts;
  for (const auto& [commit, ref] : *listed) {
    if (!ref.starts_with("refs/heads/") && !ref.starts_with("refs/remotes/"))
      continue;
    RETURN_IF_ERROR(clone.Fetch(remote, {"--depth=2"}, {ref}, /*max_bytes=*/0));
    ASSIGN_OR_RETURN(
        const std::string line,
        clone.Run({{"log", "-1", "--format=%H/%T/%P/", "FETCH_HEAD"}}));
    const std::vector<std::string> ids = absl::StrSplit(line, '/');
    const absl::StatusOr<std::string> matched =
        Match(log, trust, clone, {ids.at(0), ids.at(1), ids.at(2), ref});
    if (!matched.ok() && !absl::IsFailedPrecondition(matched.status()))
      return matched.status();
    verdicts.push_back(
        {ref.substr(ref.find('/', 5) + 1), matched.ok(),
         matched.value_or(std::string(matched.status().message()))});
  }
  return verdicts;
}

struct VerifyFlags : ScopeFlags {
  const std::string& key =
      Option("--key FILE", "The root key to trust, from `key public`");
  const std::string& checkpoint =
      Option("--checkpoint FILE",
             "A checkpoint that you saved earlier; the ledger must extend it");
  const Strings& witnesses = Option<Strings>(
      "--witness FILE",
      "Require a cosignature by this witness's key; may be repeated");
  const std::string& bundle =
      Option("--bundle FILE", "Verify a receipt or an alethech store offline");
  const std::string& repo = Option(
      "--repo URL", "Check its agent-vault/* branches against their approvals",
      {.excludes = "--bundle"});
  const std::string& accept_loss =
      Option("--accept-loss START-END",
             "Accept a reopened ledger that lost this range of commits");
  const bool& quick =
      Switch("--quick",
             "Only check the commits' hashes against the signed checkpoint");
};

absl::StatusOr<VerifyOptions> ReadOptions(const VerifyFlags& flags) {
  ASSIGN_OR_RETURN(Scope scope, flags.Parse());
  VerifyOptions options;
  options.task_id = std::move(scope.task_id);
  options.time = std::move(scope.time);
  options.since = std::move(scope.since);
  options.quick = flags.quick;
  if (!flags.key.empty()) {
    ASSIGN_OR_RETURN(options.root_key, ReadVerifierKey(flags.key));
    if (!options.root_key->name.ends_with("/root")) {
      return Invalid(
          "--key: that is not a root key; give the one from `agent-vault key "
          "public`");
    }
  }
  if (!flags.checkpoint.empty()) {
    ASSIGN_OR_RETURN(options.kept.emplace_back(),
                     ReadCheckpointFile(flags.checkpoint));
  }
  for (const std::string& witness : flags.witnesses) {
    ASSIGN_OR_RETURN(VerifierKey key,
                     ReadVerifierKey(witness, VerifierKey::Type::kWitness));
    options.witnesses.push_back(std::move(key));
  }
  options.accepts_loss = [accepted = flags.accept_loss](const std::string&,
                                                        const v1::Loss& loss) {
    return LostRange(loss) == accepted;
  };
  return options;
}

// Keeps the commits if they are one task's. A night's could be millions.
void CollectTrail(VerifyOptions& options, Trail& trail) {
  options.on_record = [&trail](const Record& record, const v1::SignedCommit&) {
    if (trail.empty() ? record.commit.has_submission()
                      : record.commit.task() == trail.first().commit.task()) {
      trail.Add(record).IgnoreError();
    }
    return absl::OkStatus();
  };
}

// What `verify` prints, in both forms.
struct Findings {
  Findings(const v1::Verdict& verdict, std::string described)
      : json(ToFullJson(verdict)), text(std::move(described)) {}

  void Add(const v1::Verdict& verdict, const Proofs& proofs) {
    if (!verdict.ok()) return;
    const bool of_task = !verdict.task_id().empty();
    proofs.AddTo(json, of_task);
    text += proofs.ToText(of_task);
  }

  void Add(const std::vector<BranchVerdict>& branches) {
    json["branches"] = Json::array();
    if (branches.empty())
      absl::StrAppend(&text, "The repository has no agent-vault/* branch.\n");
    for (const BranchVerdict& branch : branches) {
      json["branches"].push_back({{"branch", branch.branch},
                                  {"ok", branch.ok},
                                  {"reason", branch.reason}});
      absl::StrAppend(&text, branch.ok ? "✓ " : "✗ ", OneLine(branch.branch),
                      ": ", OneLine(branch.reason), "\n");
    }
    json["ok"] = std::ranges::all_of(branches, &BranchVerdict::ok);
  }

  Exit Show(const Invocation& invocation) const {
    return invocation.Show(
        json, text, json.value("ok", false) ? kExitSuccess : kExitNegative);
  }

  Json json;
  std::string text;
};

// The last checkpoint that verified here. It is filed under what the user chose
// to trust, and never under a name that the ledger could change.
Path TrustedFile(const Settings& settings,
                 const std::optional<VerifierKey>& root) {
  const std::string trusted = root ? root->key.ToString() : settings.url;
  return settings.CheckpointDirectory() /
         ("trusted-" + absl::BytesToHexString(Sha256({trusted}).substr(0, 8)));
}

absl::Status Remember(const Path& file, const std::string& note) {
  RETURN_IF_ERROR(MakeDirectories(file.parent_path()));
  return WriteFile(file, note);
}

// What the ledger reports can fail a check, but never pass one.
absl::Status AddReportedLoss(RemoteLedger& ledger, v1::Verdict& verdict) {
  ASSIGN_OR_RETURN(const v1::LedgerStatus status, ledger.GetLedgerStatus());
  if (!status.has_shortfall()) return absl::OkStatus();
  verdict.set_ok(false);
  *verdict.mutable_fault() = FaultOf(FaultAt(
      status.shortfall().start(), v1::Fault::KIND_ROLLBACK, status.problem()));
  return absl::OkStatus();
}

Exit VerifyLive(const Invocation& invocation, VerifyOptions options,
                const std::string& repo) {
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  if (const Path own = invocation.settings.RootKeyFile();
      !options.root_key && connection->config().local && Exists(own)) {
    ASSIGN_OR_RETURN(options.root_key, ReadVerifierKey(own));
  }
  const Path trusted = TrustedFile(invocation.settings, options.root_key);
  if (Exists(trusted)) {
    ASSIGN_OR_RETURN(options.kept.emplace_back(), ReadCheckpointFile(trusted));
    // Having trusted this log, the user has accepted its loss before.
    options.accepts_loss = [known = options.kept.back().checkpoint.origin,
                            given = options.accepts_loss](
                               const std::string& origin,
                               const v1::Loss& loss) {
      return origin == known || given(origin, loss);
    };
  }
  const bool show_progress = !invocation.json && isatty(STDERR_FILENO) == 1;
  options.on_progress = [show_progress](uint64_t checked, uint64_t total) {
    if (!show_progress) return absl::OkStatus();
    return WriteAll(STDERR_FILENO,
                    checked < total
                        ? absl::StrCat(checked, " of ", total, " commits\r")
                        : "\x1b[K");
  };
  Trail trail;
  CollectTrail(options, trail);
  Proofs proofs(connection->ledger());
  if (!options.task_id.empty())
    options.on_checked_task = std::bind_front(&Proofs::Add, &proofs);
  ASSIGN_OR_RETURN(v1::Verdict verdict, Verify(connection->ledger(), options));
  if (verdict.ok()) {
    RETURN_IF_ERROR(AddReportedLoss(connection->ledger(), verdict));
  }
  if (verdict.ok()) {
    const absl::Status kept = Remember(trusted, verdict.checkpoint());
    if (!kept.ok()) {
      Say(absl::StrCat(
          "warning: could not save the checkpoint for the next run: ",
          kept.message()));
    }
  }
  std::string text = DescribeVerdict(verdict, trail, connection->ledger());
  if (verdict.fault().kind() == v1::Fault::KIND_WRONG_LOG && Exists(trusted)) {
    absl::StrAppend(&text, "  The checkpoint that was last trusted here is ",
                    trusted.string(), ".\n");
  }
  Findings findings(verdict, std::move(text));
  if (!options.task_id.empty()) findings.Add(verdict, proofs);
  if (verdict.ok() && !repo.empty()) {
    options.time.Clear();
    options.on_checked_task = nullptr;
    ASSIGN_OR_RETURN(const auto branches,
                     CheckBranches(connection->ledger(), options, repo));
    findings.Add(branches);
  }
  return findings.Show(invocation);
}

Exit VerifyReceipt(const Invocation& invocation, const Path& file,
                   VerifyOptions options) {
  const absl::StatusOr<std::unique_ptr<Receipt>> receipt = Receipt::Open(file);
  if (absl::IsDataLoss(receipt.status())) {
    v1::Verdict malformed;
    *malformed.mutable_fault() = FaultOf(receipt.status());
    return Findings(malformed, DescribeFailure(malformed.fault()))
        .Show(invocation);
  }
  RETURN_IF_ERROR(receipt.status());
  Trail trail;
  CollectTrail(options, trail);
  Proofs proofs(**receipt);
  options.on_checked_task = std::bind_front(&Proofs::Add, &proofs);
  ASSIGN_OR_RETURN(const v1::Verdict verdict,
                   (*receipt)->Check(std::move(options)));
  std::string text = DescribeVerdict(verdict, trail, **receipt);
  if (verdict.ok() && !verdict.task_id().empty()) {
    absl::StrAppend(&text, "This is the receipt of task ", verdict.task_id(),
                    ".\n");
  }
  Findings findings(verdict, std::move(text));
  findings.Add(verdict, proofs);
  return findings.Show(invocation);
}

Exit VerifyLedger(const Invocation& invocation, const VerifyFlags& flags) {
  if (std::error_code ignored;
      std::filesystem::is_directory(flags.bundle, ignored)) {
    if (!flags.id.empty() || !flags.since.empty() || !flags.until.empty() ||
        !flags.witnesses.empty()) {
      return Invalid(
          "ID, --since, --until and --witness do not apply to an alethech "
          "store");
    }
    ASSIGN_OR_RETURN(
        const alethech::Report report,
        alethech::VerifyStore(flags.bundle, flags.key, flags.checkpoint));
    return invocation.Show(
        report.ToJson(), report.ToText(),
        report.errors.empty() ? kExitSuccess : kExitNegative);
  }
  ASSIGN_OR_RETURN(VerifyOptions options, ReadOptions(flags));
  return flags.bundle.empty()
             ? VerifyLive(invocation, std::move(options), flags.repo)
             : VerifyReceipt(invocation, flags.bundle, std::move(options));
}

struct CheckpointFlags : Flags {
  const std::string& witness =
      Option("--witness NAME",
             "Print the latest checkpoint that this witness cosigned");
};

Exit ShowCheckpoint(const Invocation& invocation,
                    const CheckpointFlags& flags) {
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  v1::GetCheckpointRequest request;
  request.set_witness(ToUtf8(flags.witness));
  ASSIGN_OR_RETURN(const v1::SignedCheckpoint latest,
                   connection->ledger().GetCheckpoint(request));
  ASSIGN_OR_RETURN(const Checkpoint checkpoint,
                   Checkpoint::Parse(latest.note()));
  return invocation.Show({{"note", latest.note()},
                          {"origin", checkpoint.origin},
                          {"size", checkpoint.size}},
                         latest.note());
}

}  // namespace

void AddVerifyCommands(Subcommand& program) {
  program
      .Add("verify", "Verify a task, a period or the whole ledger",
           VerifyLedger)
      .footer =
      "The last checkpoint that verified is saved in AGENT_VAULT_HOME.\n"
      "The next run checks that the ledger extends it.";
  program.Add("checkpoint", "Print the ledger's latest signed checkpoint",
              ShowCheckpoint);
}

}  // namespace agentvault::cli
