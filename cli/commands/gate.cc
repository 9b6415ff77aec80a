#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "cli/commands/commands.h"
#include "cli/connection.h"
#include "cli/follow.h"
#include "cli/preview.h"
#include "cli/task_text.h"
#include "lib/audit/anchor.h"
#include "lib/base/proto_json.h"
#include "lib/base/text.h"
#include "lib/config/text_file.h"
#include "lib/record/approval.h"

namespace agentvault::cli {
namespace {

absl::StatusOr<v1::Edits> EditsIn(const ApproveFlags& flags) {
  v1::Edits edits;
  if (flags.title) edits.set_title(ToUtf8(*flags.title));
  if (!flags.summary_file.empty()) {
    ASSIGN_OR_RETURN(const std::string summary, ReadFile(flags.summary_file));
    edits.set_summary(ToUtf8(NormalizeTextFile(summary)));
  }
  edits.mutable_dropped()->Assign(flags.dropped.begin(), flags.dropped.end());
  for (const std::string& text : flags.reworded) {
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(text, absl::MaxSplits('=', 1));
    uint32_t number = 0;
    if (!absl::SimpleAtoi(parts.first, &number) || parts.second.empty())
      return Invalid("--reword: expected NUMBER=TEXT");
    v1::Edits::Reworded& reworded = *edits.add_reworded();
    reworded.set_finding(number);
    reworded.set_message(ToUtf8(parts.second));
  }
  return edits;
}

absl::StatusOr<v1::ApproverSignature> Sign(Connection& connection,
                                           const Path& key_file,
                                           const std::string& statement) {
  ASSIGN_OR_RETURN(const SigningKey key, SigningKey::Load(key_file));
  const std::optional<VerifierKey> no_pin;
  Anchor anchor(connection.ledger(), no_pin);
  RETURN_IF_ERROR(anchor.Advance());
  v1::ApproverSignature signature;
  signature.set_key(key.public_key().ToString());
  if (anchor.keys().RoleAt(signature.key(), KeyRing::kForever) !=
      v1::ROLE_APPROVER) {
    return Invalid(
        "--key: the root has not granted it to an approver; see `agent-vault "
        "key grant`");
  }
  signature.set_name(anchor.keys().grants().at(signature.key()).name);
  signature.set_value(absl::Base64Escape(key.Sign(statement)));
  return signature;
}

Exit AwaitOutcome(const Invocation& invocation, Connection& connection,
                  const std::string& task_id, v1::TaskState wanted) {
  ASSIGN_OR_RETURN(const v1::Task task,
                   Follow(connection, task_id, /*show_steps=*/false));
  return invocation.Show(
      ToFullJson(task),
      absl::StrCat(DescribeGate(task), "Task ", task.task_id(), ": ",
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
  v1::RetryPublicationRequest retry;
  retry.set_task_id(task.task_id());
  RETURN_IF_ERROR(connection.RetryPublication(retry).status());
  return AwaitOutcome(invocation, connection, task.task_id(),
                      v1::TASK_STATE_DONE);
}

}  // namespace

Exit Approve(const Invocation& invocation, const ApproveFlags& flags) {
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  ASSIGN_OR_RETURN(const v1::Task task, connection->Get(flags.id));
  v1::PreviewRequest asked;
  asked.set_task_id(task.task_id());
  ASSIGN_OR_RETURN(*asked.mutable_edits(), EditsIn(flags));
  if (task.state() == v1::TASK_STATE_AWAITING_APPROVAL && task.has_decision() &&
      asked.edits().ByteSizeLong() == 0 && !flags.dry_run) {
    return PublishAgain(invocation, *connection, task, flags);
  }

  ASSIGN_OR_RETURN(const v1::PreviewResponse preview,
                   connection->Preview(asked));
  RETURN_IF_ERROR(CheckPreview(task, preview));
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
          task.blocks().empty()
              ? "Publish exactly this?"
              : "Acknowledge the blocks above, and publish exactly this?")) {
    return invocation.Show({}, "Nothing was approved.\n", kExitNegative);
  }

  v1::ApproveRequest request;
  request.set_task_id(task.task_id());
  *request.mutable_edits() = asked.edits();
  request.set_digest(flags.digest.empty() ? preview.digest()
                                          : ToUtf8(flags.digest));
  request.set_note(ToUtf8(flags.note));
  request.set_acknowledge_blocks(flags.acknowledge_blocks || asks);
  request.set_override_hold(flags.override_hold);
  if (!flags.key.empty()) {
    ASSIGN_OR_RETURN(*request.mutable_signature(),
                     Sign(*connection, flags.key,
                          ApprovalStatement(task.task_id(), preview.head(),
                                            preview.change())));
  }
  RETURN_IF_ERROR(connection->Approve(request).status());
  return AwaitOutcome(invocation, *connection, task.task_id(),
                      v1::TASK_STATE_DONE);
}

Exit Reject(const Invocation& invocation, const std::string& id,
            const std::string& note) {
  v1::RejectRequest request;
  request.set_task_id(ToUtf8(id));
  request.set_note(ToUtf8(note));
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  ASSIGN_OR_RETURN(const v1::Task task, connection->Reject(request));
  return AwaitOutcome(invocation, *connection, task.task_id(),
                      v1::TASK_STATE_REJECTED);
}

}  // namespace agentvault::cli
