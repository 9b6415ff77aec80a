#include "cli/drop/checked_note.h"

#include <sys/mman.h>

#include <ranges>
#include <set>

#include "cli/task_text.h"
#include "lib/audit/blob_checker.h"
#include "lib/audit/signed_checks.h"
#include "lib/base/proto_json.h"
#include "lib/base/text.h"
#include "lib/receipt/receipt.h"
#include "lib/record/fault.h"
#include "lib/report/checks_text.h"
#include "lib/task/proposal.h"
#include "lib/task/trail.h"

namespace agentvault::cli {
namespace {

// Without any text, since a receipt from a drop has only the proposal's.
v1::Task Outline(const Trail& trail) {
  v1::Task task;
  task.set_task_id(trail.first().commit.task());
  task.set_state(trail.state());
  task.set_chore(trail.submission().chore_name());
  task.set_agent(trail.submission().agent().name());
  task.set_commit(trail.submission().source().commit());
  task.set_receipt_hash(trail.ReceiptHash());
  for (const Record& record : trail.records()) {
    if (record.commit.has_move() && task.mode() != v1::MODE_MODEL)
      task.set_mode(record.commit.move().mode());
    if (!record.commit.has_evidence()) continue;
    v1::Block& block = *task.add_blocks();
    block.set_class_(record.commit.evidence().class_());
    block.set_action(record.commit.evidence().action());
    block.set_on_base(record.commit.evidence().on_base());
    block.set_target("(see the gateway's ledger)");
  }
  if (trail.delivery() != nullptr) {
    task.mutable_publication()->set_outcome(trail.delivered());
    task.mutable_publication()->set_commit(
        trail.delivery()->commit.publication_result().commit());
  }
  return task;
}

absl::Status AddProposal(Receipt& receipt, const Trail& trail, v1::Task& task) {
  const auto text_of =
      [&](const v1::BlobRef& blob) -> absl::StatusOr<std::string> {
    if (blob.size() == 0) return "";
    ASSIGN_OR_RETURN(const std::optional<std::string> text,
                     FetchBlob(receipt, task.task_id(), blob));
    if (!text) return Invalid("its receipt lacks a part of the proposal");
    return *text;
  };
  const auto read = [&](const v1::BlobRef& blob,
                        google::protobuf::Message& message) -> absl::Status {
    ASSIGN_OR_RETURN(const std::string text, text_of(blob));
    ASSIGN_OR_RETURN(const Json json, ParseJson(text));
    return MergeJson(json, message);
  };
  const v1::ProposalRecord& proposal = trail.proposal()->commit.proposal();
  RETURN_IF_ERROR(read(proposal.content(), *task.mutable_proposal()));
  RETURN_IF_ERROR(
      read(trail.audit()->commit.audit().report(), *task.mutable_audit()));
  task.mutable_audit()->set_verdict(trail.audit()->commit.audit().verdict());
  ASSIGN_OR_RETURN(const std::string patch, text_of(proposal.patch()));
  task.mutable_proposal()->set_patch(ToUtf8(patch));
  if (proposal.has_tree_diff())
    RETURN_IF_ERROR(read(proposal.tree_diff(), *task.mutable_tree_diff()));
  return proposal.has_change() ? read(proposal.change().destination(),
                                      *task.mutable_destination())
                               : absl::OkStatus();
}

absl::Status AddSignedChecks(Receipt& receipt, const Trail& trail,
                             v1::Task& task) {
  ASSIGN_OR_RETURN(const SignedChecks found,
                   SignedChecks::Read(trail, receipt));
  *task.mutable_checks() = found.results.checks();
  task.set_setup_error(found.results.setup_error());
  if (found.proof) *task.mutable_proof() = *found.proof;
  return absl::OkStatus();
}

// If a proposal contains a credential, the gateway sends only a masked summary.
void AddMaskedProposal(const Trail& trail, const std::string& account,
                       v1::Task& task) {
  task.mutable_audit()->set_verdict(trail.audit()->commit.audit().verdict());
  v1::Proposal& proposal = *task.mutable_proposal();
  proposal.set_summary(account);
  AddGap(v1::Gap::REASON_LEFT_OUT,
         "The proposal contains a credential, so it is not in the dead drop.",
         proposal);
}

// As ReadProposal does, from what a drop's receipt has.
void AddGapsFromTrail(const Trail& trail, v1::Proposal& proposal) {
  if (!proposal.cut_short().empty() && proposal.incomplete().empty()) {
    AddGap(v1::Gap::REASON_STOPPED,
           "The task stopped early: " + proposal.cut_short() + ".", proposal);
  }
  const v1::StepResult* made = trail.patch_result();
  if (made != nullptr ? made->stdout().kept().size() > 0
                      : trail.patch_step() != nullptr) {
    AddGap(v1::Gap::REASON_LEFT_OUT,
           "The patch lacks files that the task wrote. Run `agent-vault "
           "status` on the gateway's host to list them.",
           proposal);
  }
}

absl::Status CheckResult(const Sender& sender, CheckedNote& checked) {
  const v1::ResultNote& result = checked.note.note.result();
  if (result.receipt().empty()) {
    return result.has_preview() ? Invalid("it has no receipt")
                                : absl::OkStatus();
  }
  const UniqueFd file(memfd_create("receipt", MFD_CLOEXEC));
  RETURN_IF_ERROR(WriteAll(file.get(), result.receipt()));
  ASSIGN_OR_RETURN(const auto receipt,
                   Receipt::Open(absl::StrCat("/proc/self/fd/", file.get())));
  if (!IsUuid(result.task_id())) return Invalid("it has no task id");
  Trail trail;
  VerifyOptions options;
  options.task_id = result.task_id();
  options.root_key = sender.root();
  options.on_record = [&trail](const Record& record, const v1::SignedCommit&) {
    return trail.Add(record);
  };
  // Whoever pinned this origin has accepted whatever loss the log records.
  options.accepts_loss = [&](const std::string& origin, const v1::Loss&) {
    return origin == sender.origin();
  };
  ASSIGN_OR_RETURN(const v1::Verdict verdict,
                   receipt->Check(std::move(options)));
  if (!verdict.ok()) {
    return Invalid("its receipt does not verify: ",
                   DescribeFault(verdict.fault()));
  }
  if (trail.submission().request_key() !=
      HashId({trail.submission().submitter(), "\n", result.answers()})) {
    return Invalid("its receipt is for another note's task");
  }
  v1::Task task = Outline(trail);
  if (trail.proposal() != nullptr && !result.refusal().empty()) {
    AddMaskedProposal(trail, result.refusal(), task);
  } else if (trail.proposal() != nullptr) {
    RETURN_IF_ERROR(AddProposal(*receipt, trail, task));
    AddGapsFromTrail(trail, *task.mutable_proposal());
  }
  RETURN_IF_ERROR(AddSignedChecks(*receipt, trail, task));
  if (result.has_preview()) {
    RETURN_IF_ERROR(CheckPreview(task, result.preview()));
    if (!IsPreviewOf(trail, result.preview())) {
      return Invalid("its preview does not match the proposal in its receipt");
    }
  }
  checked.task = std::move(task);
  checked.checkpoint = verdict.checkpoint();
  return absl::OkStatus();
}

// A gap's detail comes from a sandbox, but its reason does not.
Json GapsOf(const v1::Task& task, bool reasons_only) {
  Json gaps = Json::array();
  for (const v1::Gap& gap : task.proposal().incomplete()) {
    gaps.push_back(ToFullJson(gap));
    if (reasons_only) gaps.back().erase("detail");
  }
  return gaps;
}

}  // namespace

CheckedNote CheckedNote::Of(const Sender& sender, SignedNote note) {
  CheckedNote checked{.note = std::move(note)};
  if (!sender.Trusts(checked.note)) {
    checked.problem = "its key is not trusted";
  } else if (checked.note.note.has_result()) {
    checked.problem = std::string(CheckResult(sender, checked).message());
  }
  checked.held = !checked.problem.empty() ||
                 checked.task.audit().verdict() == v1::Audit::VERDICT_HOLD;
  checked.released = sender.IsReleased(checked.note.id);
  return checked;
}

Json CheckedNote::ToJson(bool for_agent) const {
  Json json = {{"id", note.id},
               {"kind", note.kind()},
               {"clock", note.note.clock()},
               {"author", note.note.author()},
               {"trusted", problem.empty()},
               {"held", held && !released}};
  const bool hidden = for_agent && held && !released;
  if (!task.task_id().empty()) {
    json.update({{"task_id", task.task_id()},
                 {"state", NameOf(task.state())},
                 {"incomplete", GapsOf(task, /*reasons_only=*/hidden)}});
  }
  if (hidden) return json;
  json.update({{"time", note.note.time()},
               {"problem", problem},
               {"headline", Headline()}});
  if (!note.note.has_result()) {
    json["body"] = ToFullJson(note.note)[note.kind()];
    json["body"].erase("context_base64");
  } else if (problem.empty()) {
    const v1::ResultNote& result = note.note.result();
    json.update({{"answers", result.answers()},
                 {"refusal", result.refusal()},
                 {"task", ToFullJson(task)},
                 {"checkpoint", checkpoint},
                 {"digest", result.preview().digest()}});
  }
  return json;
}

std::string CheckedNote::Headline() const {
  const v1::DropNote& body = note.note;
  if (!problem.empty()) return "NOT TRUSTED: " + OneLine(problem);
  if (body.has_task()) return OneLine(body.task().task(), 60);
  if (body.has_comment()) return OneLine(body.comment().text(), 60);
  if (body.has_approval()) {
    return (body.approval().rejects() ? "rejects task " : "approves task ") +
           OneLine(body.approval().task_id().substr(0, 8));
  }
  const std::string answered = OneLine(body.result().answers().substr(0, 8));
  if (task.task_id().empty()) {
    return absl::StrCat("note ", answered,
                        " is refused: ", OneLine(body.result().refusal()));
  }
  return absl::StrCat(
      "note ", answered, " is task ", task.task_id().substr(0, 8), ": ",
      NameOf(task.state()),
      task.proposal().incomplete().empty() ? "" : ", INCOMPLETE",
      task.has_proof() ? ", " + ProofMark(task) : "", ", receipt verified",
      held && !released ? ", HELD" : "");
}

std::string DescribeBody(const v1::DropNote& note) {
  Json body = ToCompactJson(note)
      [v1::DropNote::descriptor()->FindFieldByNumber(note.body_case())->name()];
  body.erase("signature");
  body.erase("context_base64");
  std::string text;
  for (const auto& field : body.items()) {
    absl::StrAppend(
        &text, field.key(), ":\n",
        Quote(field.value().is_string() ? field.value().get<std::string>()
                                        : DumpJson(field.value())));
  }
  if (const std::string context =
          DecodeBase64(note.task().context_base64()).value_or("");
      !context.empty()) {
    absl::StrAppend(&text, "context, of ", Plural(context.size(), "byte"),
                    ":\n", Quote(Abridge(context, 4000)));
  }
  return text;
}

std::string CheckedNote::Describe() const {
  std::string text = absl::StrCat(
      "Note ", note.id, "\nA ", note.kind(), " by ", note.note.author(),
      ", at ", OneLine(note.note.time(), 40), "\n", Headline(), "\n\n");
  if (!note.note.has_result()) return text + DescribeBody(note.note);
  if (task.task_id().empty()) return text;
  if (!task.has_proposal()) {
    return text +
           "The task has no proposal. The reason is not in the dead drop, "
           "because the audit agent has not read it.\n";
  }
  absl::StrAppend(&text, "UNTRUSTED: what follows came out of a sandbox.\n");
  for (const v1::Block& block : task.blocks())
    text += DescribeBlock(block) + "\n";
  text += DescribeProposal(task);
  if (task.has_publication()) {
    absl::StrAppend(&text,
                    "\nPublication: ", NameOf(task.publication().outcome()),
                    " ", task.publication().commit(), "\n");
  }
  if (task.state() == v1::TASK_STATE_AWAITING_APPROVAL &&
      note.note.result().refusal().empty()) {
    absl::StrAppend(&text, "\nTo publish it: agent-vault drop approve ",
                    task.task_id().substr(0, 8), "\n");
  }
  return text;
}

absl::StatusOr<CheckedNote> FindNote(const Sender& sender,
                                     const std::string& id) {
  if (id.size() < 4) return Invalid("give at least four characters of an id");
  ASSIGN_OR_RETURN(std::vector<SignedNote> notes, sender.Notes());
  std::optional<CheckedNote> latest;
  std::set<std::string> fitting;
  for (SignedNote& note : std::views::reverse(notes)) {
    std::string fits;
    for (const std::string& name :
         {note.note.result().answers(), note.note.result().task_id()}) {
      if (name.starts_with(id) && sender.Trusts(note)) fits = name;
    }
    if (note.id.starts_with(id)) fits = note.id;
    if (fits.empty()) continue;
    fitting.insert(fits);
    if (!latest) latest = CheckedNote::Of(sender, std::move(note));
  }
  if (fitting.size() > 1) {
    return Invalid("more than one id starts with '", OneLine(id, 80),
                   "'; give more characters");
  }
  if (!latest) {
    return NotFound("no note or task has the id '", OneLine(id, 80),
                    "'; try `agent-vault drop sync`");
  }
  return *std::move(latest);
}

}  // namespace agentvault::cli
