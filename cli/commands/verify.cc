#include <optional>
#include <vector>

#include "cli/commands/commands.h"
#include "cli/connection.h"
#include "cli/task_text.h"
#include "lib/base/proto_json.h"
#include "lib/base/text.h"
#include "lib/config/text_file.h"
#include "lib/provenance/key_ring.h"
#include "lib/provenance/trail.h"
#include "lib/provenance/verifier.h"

namespace agentvault::cli {
namespace {

absl::StatusOr<VerifierKey> ReadRootKey(const Path& file) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(file));
  absl::StatusOr<VerifierKey> key = VerifierKey::Parse(NormalizeTextFile(text));
  RETURN_IF_ERROR(Annotate(key.status(), file.string()));
  return key;
}

// Lists a task from the records that were verified, and from nothing else.
std::string DescribeTrail(LedgerApi& ledger, const Trail& trail) {
  std::string text;
  const auto row = [&text](const std::string& what, const Record& record) {
    absl::StrAppend(&text, "  - ", what, " (signed ",
                    TimeOfDay(record.commit.time()), ") ✓\n");
  };
  v1::Mode mode = v1::MODE_UNSPECIFIED;
  for (const Record& record : trail.records()) {
    const v1::Commit& commit = record.commit;
    if (commit.has_move()) mode = commit.move().mode();
    if (commit.move().has_plan()) row("Plan", record);
    if (commit.has_restart()) row("Restarted from its base", record);
    if (commit.has_proposal()) row("Proposal", record);
    if (commit.has_seal())
      row("Sealed: " + NameOf(commit.seal().state()), record);
    const StepRecords* step = trail.FindStep(record.id);
    if (step == nullptr) continue;
    const v1::ToolCall& call = step->cause->commit.move().call();
    const std::string title =
        ReadBlob(ledger, commit.task(),
                 trail.is_exec() ? trail.submission().task() : call.title())
            .value_or(trail.is_exec() ? "exec" : call.tool());
    std::string mark = step->evidence.empty() ? "" : "BLOCKED — ";
    if (step->outcome() == v1::OUTCOME_INTERRUPTED) mark += "INTERRUPTED — ";
    row(absl::StrCat("Step ", commit.step_intent().number(), ": ", mark,
                     OneLine(title, 100)),
        step->result != nullptr ? *step->result : record);
  }
  if (trail.seal() == nullptr)
    text += "The task is open: it has no seal yet.\n";
  if (const std::string label = DescribeMode(mode); !label.empty()) {
    absl::StrAppend(&text, "Note: ", label, ".\n");
  }
  return text;
}

std::string DescribeFault(const v1::Fault& fault) {
  std::string text = "✗ Verification failed: " + NameOf(fault.kind());
  if (fault.has_position())
    absl::StrAppend(&text, " at position ", fault.position());
  if (!fault.commit().empty())
    absl::StrAppend(&text, ", commit ", fault.commit());
  return absl::StrCat(text, "\n  ", OneLine(fault.reason(), 1000), "\n");
}

}  // namespace

Exit VerifyLedger(const Invocation& invocation, const std::string& id,
                  const std::string& key_file) {
  VerifyOptions options;
  options.task_id = ToUtf8(id);
  if (!key_file.empty()) {
    ASSIGN_OR_RETURN(options.root_key, ReadRootKey(key_file));
  }
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  if (const Path own = invocation.settings.RootKeyFile();
      !options.root_key && connection->is_local() && Exists(own)) {
    ASSIGN_OR_RETURN(options.root_key, ReadRootKey(own));
  }
  Trail trail;
  if (!id.empty()) {
    options.on_record = [&trail](const Record& record) {
      trail.Add(record).IgnoreError();
    };
  }
  ASSIGN_OR_RETURN(const v1::Verdict verdict,
                   Verify(connection->ledger(), options));
  if (!verdict.ok()) {
    return invocation.Show(ToFullJson(verdict), DescribeFault(verdict.fault()),
                           kExitNegative);
  }
  std::string text =
      absl::StrCat(id.empty() ? "✓ Ledger" : "✓ DAG", " verified. ",
                   Plural(verdict.commits(), "commit"), ", ",
                   verdict.evidence(), " evidence.\n");
  if (!id.empty()) {
    text += DescribeTrail(connection->ledger(), trail);
  } else if (verdict.open_tasks() > 0) {
    absl::StrAppend(&text, "Still open, with no seal: ",
                    Plural(verdict.open_tasks(), "task"), ".\n");
  }
  for (const std::string& caveat : verdict.caveats())
    absl::StrAppend(&text, "Note: ", caveat, "\n");
  return invocation.Show(ToFullJson(verdict), text);
}

Exit ShowCheckpoint(const Invocation& invocation) {
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  ASSIGN_OR_RETURN(const v1::SignedCheckpoint latest,
                   connection->ledger().GetCheckpoint());
  ASSIGN_OR_RETURN(const Checkpoint checkpoint,
                   Checkpoint::Parse(latest.note()));
  return invocation.Show({{"note", latest.note()},
                          {"origin", checkpoint.origin},
                          {"size", checkpoint.size}},
                         latest.note());
}

Exit ShowPublicKey(const Invocation& invocation, bool of_log) {
  const auto show = [&](const VerifierKey& key) {
    return invocation.Show({{"key", key.ToString()}}, key.ToString() + "\n");
  };
  if (!of_log && invocation.settings.url.empty() &&
      Exists(invocation.settings.RootKeyFile())) {
    ASSIGN_OR_RETURN(const VerifierKey root,
                     ReadRootKey(invocation.settings.RootKeyFile()));
    return show(root);
  }
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  KeyRing keys;
  RETURN_IF_ERROR(
      ReadTopic(connection->ledger(), "keys", [&keys](const Record& record) {
        if (const auto fault = keys.Check(record))
          return absl::DataLossError(fault->reason());
        keys.Add(record);
        return absl::OkStatus();
      }));
  const std::vector<VerifierKey> log_keys = keys.LogKeys(UINT64_MAX);
  const std::optional<VerifierKey>& root = keys.root();
  if (!root || log_keys.empty())
    return absl::DataLossError("the ledger lists no keys");
  return show(of_log ? log_keys.front() : *root);
}

}  // namespace agentvault::cli
