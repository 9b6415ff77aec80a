#include "absl/strings/numbers.h"
#include "cli/arguments.h"
#include "cli/commands/shared_flags.h"
#include "cli/connection.h"
#include "cli/follow.h"
#include "cli/keys.h"
#include "cli/task_text.h"
#include "lib/audit/signed_checks.h"
#include "lib/audit/verifier.h"
#include "lib/base/proto_json.h"
#include "lib/config/text_file.h"
#include "lib/record/approval.h"
#include "lib/record/fault.h"
#include "lib/task/blocks.h"

namespace agentvault::cli {
namespace {

struct ApproveFlags : TaskIdFlag, DecisionFlags {
  const std::vector<uint32_t>& dropped = Option<std::vector<uint32_t>>(
      "--drop N", "Leave out these findings, numbered as in `status`",
      {.commas = true});
  const Strings& reworded = Option<Strings>(
      "--reword N=TEXT", "Replace a finding's message; may be repeated");
  const std::optional<std::string>& title = Option<std::optional<std::string>>(
      "--title TEXT", "Replace the title", {.may_be_empty = true});
  const std::string& summary_file =
      Option("--summary FILE", "Replace the summary with this file's text");
  const std::string& key =
      Option("--key FILE", "Sign the approval with your own private key");
  const bool& dry_run =
      Switch("--dry-run", "Only show what would be published, and its digest");
  const std::string& digest = Option(
      "--digest HASH",
      "Approve only if the proposal still has this digest from --dry-run");
  const bool& yes = Switch("-y,--yes", "Publish without asking");
};

absl::StatusOr<v1::Edits> EditsIn(const ApproveFlags& flags) {
  v1::Edits edits;
  if (flags.title) edits.set_title(ToUtf8(*flags.title));
  if (!flags.summary_file.empty()) {
    ASSIGN_OR_RETURN(const std::string summary, ReadFile(flags.summary_file));
    edits.set_summary(ToUtf8(NormalizeTextFile(summary)));
  }
  edits.mutable_dropped()->Assign(flags.dropped.begin(), flags.dropped.end());
  for (const std::string& text : flags.reworded) {
    const auto [finding, message] = SplitAssignment(text);
    uint32_t number = 0;
    if (!absl::SimpleAtoi(finding, &number) || message.empty())
      return Invalid("--reword: expected NUMBER=TEXT");
    v1::Edits::Reworded& reworded = *edits.add_reworded();
    reworded.set_finding(number);
    reworded.set_message(ToUtf8(message));
  }
  return edits;
}

Exit AwaitOutcome(const Invocation& invocation, Connection& connection,
                  const std::string& task_id, v1::TaskState wanted) {
  ASSIGN_OR_RETURN(const v1::Task task,
                   Follow(connection, task_id, /*show_steps=*/false));
  return invocation.Show(
      ToFullJson(task),
      absl::StrCat(DescribeApproval(task), "Task ", task.task_id(), ": ",
                   NameOf(task.state()), "\n"),
      task.state() == wanted ? kExitSuccess : kExitNegative);
}

// The flags are a script's answer. A person at a terminal is asked.
bool IsAnswered(const ApproveFlags& flags) {
  return flags.yes || !flags.digest.empty();
}

constexpr const char* kAnswers = "--yes or --digest";

absl::Status CheckDigestOfApproval(LogReader& ledger,
                                   const std::string& task_id,
                                   const std::string& digest) {
  std::string approved;
  RETURN_IF_ERROR(ReadTopic(ledger, task_id, [&](const Record& record) {
    const v1::Commit& commit = record.commit;
    if (commit.has_approval() && !commit.parents().empty()) {
      approved = HashId({ApprovalStatement(task_id, commit.parents(0),
                                           commit.approval().change())});
    }
    return absl::OkStatus();
  }));
  if (digest == approved) return absl::OkStatus();
  return Precondition("--digest: the task was approved with another digest");
}

Exit PublishAgain(const Invocation& invocation, Connection& connection,
                  const v1::Task& task, const ApproveFlags& flags) {
  if (!flags.digest.empty()) {
    RETURN_IF_ERROR(CheckDigestOfApproval(connection.ledger(), task.task_id(),
                                          flags.digest));
  }
  if (!IsAnswered(flags)) {
    RETURN_IF_ERROR(invocation.CheckCanAsk(kAnswers));
    Say(absl::StrCat(
        "Task ", task.task_id(), " was approved by ",
        OneLine(task.decision().by()), ", for ",
        OneLine(task.destination().named()),
        ".\nPublishing failed: ", OneLine(task.publication().detail(), 1000)));
    if (!Confirm("Try to publish it again?"))
      return invocation.Show({}, "Nothing was published.\n", kExitNegative);
  }
  const auto retry = ForTask<v1::RetryPublicationRequest>(task.task_id());
  RETURN_IF_ERROR(
      connection.CallGateway(&GatewayStub::RetryPublication, retry).status());
  return AwaitOutcome(invocation, connection, task.task_id(),
                      v1::TASK_STATE_DONE);
}

// An approval names the task's head, which binds the results of its checks. So
// whoever signs one is shown those results, and not the gateway's account.
absl::Status UseSignedChecks(LogReader& ledger,
                             const v1::PreviewResponse& preview,
                             v1::Task& task) {
  Trail trail;
  VerifyOptions options;
  options.task_id = task.task_id();
  options.content = v1::CONTENT_NONE;
  options.accepts_loss = AcceptAnyLoss;
  options.on_record = [&trail](const Record& record, const v1::SignedCommit&) {
    return trail.Add(record);
  };
  ASSIGN_OR_RETURN(const v1::Verdict verdict, Verify(ledger, options));
  if (!verdict.ok()) {
    return absl::DataLossError("the task does not verify: " +
                               DescribeFault(verdict.fault()));
  }
  if (!IsPreviewOf(trail, preview)) {
    return absl::DataLossError(
        "the gateway's preview does not match the proposal in the ledger");
  }
  RETURN_IF_ERROR(CheckAgainstRuns(task.checks(), trail));
  ASSIGN_OR_RETURN(const SignedChecks found, SignedChecks::Read(trail, ledger));
  if (found.proof) {
    *task.mutable_checks() = found.results.checks();
    *task.mutable_proof() = *found.proof;
  }
  return absl::OkStatus();
}

Exit Approve(const Invocation& invocation, const ApproveFlags& flags) {
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  ASSIGN_OR_RETURN(v1::Task task, connection->Get(flags.id));
  auto asked = ForTask<v1::PreviewRequest>(task.task_id());
  ASSIGN_OR_RETURN(*asked.mutable_edits(), EditsIn(flags));
  if (task.state() == v1::TASK_STATE_AWAITING_APPROVAL && task.has_decision() &&
      asked.edits().ByteSizeLong() == 0 && !flags.dry_run) {
    return PublishAgain(invocation, *connection, task, flags);
  }

  ASSIGN_OR_RETURN(const v1::PreviewResponse preview,
                   connection->CallGateway(&GatewayStub::Preview, asked));
  RETURN_IF_ERROR(CheckPreview(task, preview));
  if (!flags.key.empty())
    RETURN_IF_ERROR(UseSignedChecks(connection->ledger(), preview, task));
  if (flags.dry_run)
    return invocation.Show(ToFullJson(preview), DescribePreview(task, preview));
  if (!invocation.json) {
    RETURN_IF_ERROR(
        invocation.Show({}, DescribePreview(task, preview)).status());
  }
  const bool asks = !IsAnswered(flags);
  if (asks) RETURN_IF_ERROR(invocation.CheckCanAsk(kAnswers));
  if (asks &&
      !Confirm(
          CountNewBlocks(task) == 0
              ? "Publish exactly this?"
              : "Acknowledge the blocks above, and publish exactly this?")) {
    return invocation.Show({}, "Nothing was approved.\n", kExitNegative);
  }

  auto request = ForTask<v1::ApproveRequest>(task.task_id());
  *request.mutable_edits() = asked.edits();
  request.set_digest(flags.digest.empty() ? preview.digest()
                                          : ToUtf8(flags.digest));
  request.set_note(ToUtf8(flags.note));
  request.set_acknowledge_blocks(flags.acknowledge_blocks || asks);
  request.set_override_hold(flags.override_hold);
  if (!flags.key.empty()) {
    ASSIGN_OR_RETURN(const SigningKey key, SigningKey::Load(flags.key));
    ASSIGN_OR_RETURN(const KeyRing keys, ReadKeyRing(connection->ledger()));
    const auto signature = SignApproval(keys, key, task.task_id(), preview);
    if (!signature) {
      return Invalid(
          "--key: the root key has not granted this key to an approver; see "
          "`agent-vault key grant`");
    }
    *request.mutable_signature() = *signature;
  }
  RETURN_IF_ERROR(
      connection->CallGateway(&GatewayStub::Approve, request).status());
  return AwaitOutcome(invocation, *connection, task.task_id(),
                      v1::TASK_STATE_DONE);
}

struct RejectFlags : TaskIdFlag {
  const std::string& note =
      Option("--note TEXT", "A comment to record in the ledger",
             {.may_be_empty = true});
};

Exit Reject(const Invocation& invocation, const RejectFlags& flags) {
  auto request = ForTask<v1::RejectRequest>(flags.id);
  request.set_note(ToUtf8(flags.note));
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  ASSIGN_OR_RETURN(const v1::Task task,
                   connection->CallGateway(&GatewayStub::Reject, request));
  return AwaitOutcome(invocation, *connection, task.task_id(),
                      v1::TASK_STATE_REJECTED);
}

}  // namespace

void AddApproveCommands(Subcommand& program) {
  program.Add("approve", "Preview a task's proposal, then publish it", Approve)
      .footer =
      "Confirm at a terminal, or pass --yes or --digest. If publishing has\n"
      "failed before, this retries it under the same approval.";
  program.Add("reject",
              "Reject a task that awaits approval, and publish nothing",
              Reject);
}

}  // namespace agentvault::cli
