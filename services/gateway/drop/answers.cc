#include "services/gateway/drop/answers.h"

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "agentvault/v1/chore.pb.h"
#include "agentvault/v1/drop.pb.h"
#include "lib/audit/entries.h"
#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/config/credentials.h"
#include "lib/crypto/crypto.h"
#include "lib/receipt/lines.h"
#include "lib/task/proposal.h"
#include "services/gateway/gate/gate.h"
#include "services/gateway/tasks/intake.h"

namespace agentvault::gateway {
namespace {

constexpr size_t kMaxSummaryBytes = 60'000;

// JSON's escapes can hide a shape, so its strings are read one by one too.
std::string FirstCredential(const std::string& text) {
  if (const auto found = FindCredentials(text); !found.empty())
    return found.front().name;
  const Json json = ParseJson(text).value_or(nullptr);
  Json masked = json;
  MaskCredentialsIn(masked);
  return masked == json ? "" : "password or key";
}

// The kind of a credential that is in the result's preview or in a blob of its
// receipt, or "". Those are bound by hashes, and so cannot be masked.
absl::StatusOr<std::string> CredentialIn(const v1::ResultNote& result) {
  for (const absl::string_view text : absl::StrSplit(result.receipt(), '\n')) {
    if (!absl::StartsWith(text, R"({"blob")")) continue;
    ASSIGN_OR_RETURN(const v1::ReceiptLine line, ParseReceiptLine(text));
    ASSIGN_OR_RETURN(const std::string content,
                     DecodeBase64(line.blob().content()));
    if (std::string name = FirstCredential(content); !name.empty()) return name;
  }
  return FirstCredential(ToStoredJson(result.preview().outgoing()));
}

// The text that is sent instead of such a proposal.
std::string MaskedSummaryOf(const v1::Proposal& proposal,
                            const std::string& credential) {
  std::string text = absl::StrCat(
      "The proposal was not sent from the gateway, because it holds a "
      "credential (",
      credential,
      "). Read it at the gateway, and approve or reject it there.\n");
  for (const v1::Gap& gap : proposal.incomplete())
    absl::StrAppend(&text, "\nIncomplete: ", gap.detail());
  for (const v1::Finding& finding : proposal.findings()) {
    absl::StrAppend(&text, "\n", NameOf(finding.severity()), " at ",
                    finding.path(), ":", finding.line(), ": ",
                    finding.message());
  }
  absl::StrAppend(&text, "\n\n", proposal.summary());
  return ToUtf8(Abridge(MaskCredentials(text), kMaxSummaryBytes));
}

std::string SenderName(const ConfigFile::Sender& sender) {
  return "drop:" + sender.name();
}

absl::StatusOr<std::string> Submit(const Gateway& gateway, Scheduler& scheduler,
                                   const SignedNote& note,
                                   const ConfigFile::Sender& sender) {
  const v1::TaskNote& task = note.note.task();
  v1::SubmitRequest request;
  request.set_task(task.task());
  ASSIGN_OR_RETURN(*request.mutable_context_bytes(),
                   DecodeBase64(task.context_base64()));
  request.set_chore(task.chore());
  request.set_agent(task.agent());
  request.set_repo(task.repo());
  request.set_base(task.base());
  request.set_head(task.head());
  // This is why a note runs once, even after a crash.
  request.set_request_id(note.id);
  v1::Caller caller;
  caller.set_name(SenderName(sender));
  caller.add_roles(v1::ROLE_SUBMITTER);
  *caller.mutable_scope()->mutable_repos() = sender.repos();
  *caller.mutable_scope()->mutable_chores() = sender.chores();
  return TakeIn(gateway, scheduler, request, caller);
}

absl::Status Decide(const Gateway& gateway, TaskReader& task,
                    const v1::ApprovalNote& note, const std::string& approver) {
  const Trail& trail = task.trail();
  if (note.rejects()) {
    return trail.rejection() != nullptr
               ? absl::OkStatus()
               : Reject(gateway, task, note.note(), approver);
  }
  if (trail.approval() != nullptr) {
    return trail.state() == v1::TASK_STATE_AWAITING_APPROVAL
               ? RetryPublication(gateway, task)
               : absl::OkStatus();
  }
  if (note.digest().empty()) {
    return Invalid(
        "an approval note must include the digest of the proposal that it "
        "approves");
  }
  v1::ApproveRequest request;
  request.set_digest(note.digest());
  request.set_note(note.note());
  request.set_acknowledge_blocks(note.acknowledge_blocks());
  request.set_override_hold(note.override_hold());
  if (note.has_signature()) *request.mutable_signature() = note.signature();
  return Approve(gateway, task, request, approver);
}

absl::StatusOr<std::string> ReceiptOf(const Gateway& gateway,
                                      const std::string& task_id,
                                      v1::Content content) {
  v1::ExportRequest request;
  request.set_task_id(task_id);
  request.set_content(content);
  std::string receipt;
  RETURN_IF_ERROR(
      gateway.ledger.Export(request, [&receipt](const v1::FileChunk& chunk) {
        receipt += chunk.data();
        return absl::OkStatus();
      }));
  return receipt;
}

}  // namespace

absl::StatusOr<std::string> ActOn(const Gateway& gateway, Scheduler& scheduler,
                                  const SignedNote& note,
                                  const ConfigFile::Sender& sender) {
  if (note.note.has_task()) return Submit(gateway, scheduler, note, sender);
  if (!sender.may_approve()) {
    return absl::PermissionDeniedError(
        "gateway.toml does not let '" + sender.name() +
        "' approve; set may_approve for this sender");
  }
  ASSIGN_OR_RETURN(TaskReader task,
                   gateway.Read(note.note.approval().task_id()));
  // Its result would otherwise bring another's proposal into the drop.
  if (!task.trail().submission().submitter().starts_with("drop:"))
    return NotFound("that task did not come from the dead drop");
  RETURN_IF_ERROR(
      Decide(gateway, task, note.note.approval(), SenderName(sender)));
  scheduler.Resume(task.task_id());
  return task.task_id();
}

absl::StatusOr<v1::ResultNote> ResultOf(const Gateway& gateway,
                                        const std::string& task_id) {
  v1::ResultNote result;
  result.set_task_id(task_id);
  ASSIGN_OR_RETURN(TaskReader task, gateway.Read(task_id));
  if (task.trail().state() == v1::TASK_STATE_AWAITING_APPROVAL &&
      task.trail().approval() == nullptr) {
    ASSIGN_OR_RETURN(*result.mutable_preview(), Preview(gateway, task, {}));
  }
  // Until there is a proposal, no audit has passed any of the task's text.
  const Record* proposed = task.trail().proposal();
  ASSIGN_OR_RETURN(
      *result.mutable_receipt(),
      ReceiptOf(gateway, task_id,
                proposed == nullptr ? v1::CONTENT_NONE : v1::CONTENT_PROPOSAL));
  if (proposed == nullptr) return result;
  ASSIGN_OR_RETURN(const std::string credential, CredentialIn(result));
  if (credential.empty()) return result;

  result.clear_preview();
  ASSIGN_OR_RETURN(*result.mutable_receipt(),
                   ReceiptOf(gateway, task_id, v1::CONTENT_NONE));
  ASSIGN_OR_RETURN(const v1::Proposal proposal, ReadProposal(task));
  result.set_refusal(MaskedSummaryOf(proposal, credential));
  return result;
}

absl::StatusOr<std::string> AddKeys(LogReader& ledger, v1::ResultNote& result) {
  ASSIGN_OR_RETURN(const Entries entries,
                   ListTopic(ledger, "keys", 0, UINT64_MAX));
  if (entries.empty()) return absl::DataLossError("the ledger lists no keys");
  for (const v1::LogEntry& entry : entries) {
    v1::ResultNote::KeyCommit& key = *result.add_keys();
    key.set_position(entry.position());
    key.set_data(entry.commit().data());
    key.set_signature(absl::Base64Escape(entry.commit().signature()));
  }
  ASSIGN_OR_RETURN(const Record genesis, DecodeCommit(entries[0].commit(), 0));
  return genesis.commit.genesis().origin();
}

}  // namespace agentvault::gateway
