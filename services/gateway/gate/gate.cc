#include "services/gateway/gate/gate.h"

#include "absl/strings/escaping.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/config/credentials.h"
#include "lib/markdown/defuse.h"
#include "lib/record/approval.h"
#include "services/gateway/config/config.h"
#include "services/gateway/gate/outgoing.h"

namespace agentvault::gateway {
namespace {

absl::Status CheckAwaits(const Trail& trail) {
  if (trail.state() == v1::TASK_STATE_AWAITING_APPROVAL)
    return absl::OkStatus();
  if (trail.approval() != nullptr) {
    return Precondition("the task has been approved already, and is ",
                        NameOf(trail.state()));
  }
  return Precondition("the task does not await approval; it is ",
                      NameOf(trail.state()));
}

absl::Status AddNote(const std::string& note, Draft& draft, v1::BlobRef& to) {
  if (note.size() > 4096)
    return Invalid("note: exceeds the limit of 4096 bytes");
  to = draft.AddBlob(note);
  return absl::OkStatus();
}

// The audit agent saw neither the edits nor the assembled text.
absl::Status CheckText(const v1::Outgoing& outgoing, const v1::Edits& edits) {
  const std::string edited = ToStoredJson(edits);
  if (const auto found = FindCredentials(edited); !found.empty()) {
    return Precondition("the edited text has a credential (", found[0].name,
                        "); take it out, or override the hold to send it");
  }
  if (outgoing.branch().empty()) return absl::OkStatus();
  for (const std::string& text : {outgoing.title(), outgoing.body()}) {
    if (const auto found = CodeThatActsInACommit(text); !found.empty()) {
      return Precondition("the code in the text has '", OneLine(found[0], 100),
                          "', which a forge obeys in a commit's message; take "
                          "it out, or override the hold to send it");
    }
  }
  return absl::OkStatus();
}

absl::Status CheckMayApprove(const Gateway& gateway, const Trail& trail,
                             const v1::ApproveRequest& request) {
  if (trail.blocks_to_acknowledge() > 0 && !request.acknowledge_blocks()) {
    return Precondition(
        "the task has ", Plural(trail.blocks_to_acknowledge(), "block"),
        "; read and acknowledge them first (--acknowledge-blocks)");
  }
  if (trail.audit()->commit.audit().verdict() == v1::Audit::VERDICT_HOLD &&
      !request.override_hold()) {
    return Precondition(
        "the audit holds the proposal; read its concerns, and override the "
        "hold to approve it");
  }
  ASSIGN_OR_RETURN(const ConfigFile config, LoadConfig(gateway.settings));
  if (config.approval().require_signature() && !request.has_signature()) {
    return absl::PermissionDeniedError(
        "an approval must be signed with the approver's own key: use "
        "`agent-vault approve --key FILE`");
  }
  ASSIGN_OR_RETURN(const v1::LedgerStatus ledger,
                   gateway.ledger.GetLedgerStatus());
  if (ledger.unreconciled()) {
    return Precondition(
        "the ledger has lost commits, and nothing is published until an "
        "operator has reconciled it");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::PreviewResponse> Preview(const Gateway& gateway,
                                            TaskReader& task,
                                            const v1::Edits& edits) {
  const Trail& trail = task.trail();
  RETURN_IF_ERROR(CheckAwaits(trail));
  if (trail.approval() != nullptr) {
    return Precondition(
        "the task is already approved; retry its publication, or reject it");
  }
  const v1::ProposalRecord& proposal = trail.proposal()->commit.proposal();
  v1::PreviewResponse preview;
  ASSIGN_OR_RETURN(const Letter letter, Letter::Read(task));
  ASSIGN_OR_RETURN(*preview.mutable_outgoing(), Compose(letter, edits));

  // The salt is made from the proposal's, so that every preview of one text has
  // one hash, which only those who may read the proposal could guess.
  v1::GetBlobRequest request;
  request.set_task_id(task.task_id());
  request.set_hash(proposal.content().hash());
  ASSIGN_OR_RETURN(const v1::Blob content, gateway.ledger.GetBlob(request));
  const std::string salt =
      Sha256({"outgoing\n", content.salt()}).substr(0, kSaltSize);

  *preview.mutable_change() = proposal.change();
  *preview.mutable_change()->mutable_content() =
      Draft().AddBlob(ToStoredJson(preview.outgoing()), salt);
  preview.set_head(trail.head().id);
  preview.set_salt(absl::Base64Escape(salt));
  preview.set_digest(HashId(
      {ApprovalStatement(task.task_id(), preview.head(), preview.change())}));
  // This is only a hint. Approve itself refuses while the file has a mistake.
  const ConfigFile config = LoadConfig(gateway.settings).value_or(ConfigFile());
  preview.set_signature_required(config.approval().require_signature());
  return preview;
}

absl::Status Approve(const Gateway& gateway, TaskReader& task,
                     const v1::ApproveRequest& request,
                     const std::string& approver) {
  ASSIGN_OR_RETURN(const v1::PreviewResponse preview,
                   Preview(gateway, task, request.edits()));
  if (request.digest().empty() && request.edits().ByteSizeLong() > 0) {
    return Invalid(
        "digest: edited text must be previewed first; call Preview with the "
        "same edits, and send its digest");
  }
  if (!request.digest().empty() && request.digest() != preview.digest()) {
    return Precondition(
        "digest: the proposal changed after this digest was taken; run "
        "`approve --dry-run` again");
  }
  RETURN_IF_ERROR(CheckMayApprove(gateway, task.trail(), request));
  if (!request.override_hold())
    RETURN_IF_ERROR(CheckText(preview.outgoing(), request.edits()));

  Draft draft = OnHead(task, task.trail().proposal());
  v1::Approval& approval = *draft.commit().mutable_approval();
  approval.set_approved_by(approver);
  *approval.mutable_change() = preview.change();
  ASSIGN_OR_RETURN(const std::string salt, DecodeBase64(preview.salt()));
  draft.AddBlob(ToStoredJson(preview.outgoing()), salt);
  approval.set_overrides_hold(task.trail().audit()->commit.audit().verdict() ==
                              v1::Audit::VERDICT_HOLD);
  approval.set_blocks_acknowledged(task.trail().blocks_to_acknowledge());
  if (!request.note().empty())
    RETURN_IF_ERROR(AddNote(request.note(), draft, *approval.mutable_note()));
  // The ledger checks it, against the keys that the root has granted.
  if (request.has_signature())
    *approval.mutable_signature() = request.signature();
  return gateway.Append(std::move(draft));
}

absl::Status Reject(const Gateway& gateway, TaskReader& task,
                    const std::string& note, const std::string& approver) {
  RETURN_IF_ERROR(CheckAwaits(task.trail()));
  Draft draft = OnHead(task, task.trail().proposal());
  v1::Rejection& rejection = *draft.commit().mutable_rejection();
  rejection.set_rejected_by(approver);
  if (!note.empty())
    RETURN_IF_ERROR(AddNote(note, draft, *rejection.mutable_note()));
  return gateway.Append(std::move(draft));
}

absl::Status RetryPublication(const Gateway& gateway, TaskReader& task) {
  if (task.trail().state() != v1::TASK_STATE_AWAITING_APPROVAL ||
      task.trail().approval() == nullptr) {
    return Precondition("the task has no failed publication to try again");
  }
  return gateway.Append(DraftPublication(task));
}

Draft DraftPublication(const TaskReader& task) {
  Draft draft = OnHead(task, task.trail().approval());
  *draft.commit().mutable_publication()->mutable_change() =
      task.trail().approval()->commit.approval().change();
  return draft;
}

}  // namespace agentvault::gateway
