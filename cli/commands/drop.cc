#include <unistd.h>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "cli/arguments.h"
#include "cli/commands/commands.h"
#include "cli/drop/reading.h"
#include "cli/epiq/mirror.h"
#include "cli/preview.h"
#include "lib/base/proto_json.h"
#include "lib/base/text.h"
#include "lib/config/credentials.h"
#include "lib/record/approval.h"

namespace agentvault::cli {
namespace {

absl::StatusOr<Gatekeeper> Open(const Invocation& invocation,
                                const DropFlags& flags) {
  return Gatekeeper::Open(DropFolder(invocation, flags.folder));
}

// Manual mode: a person sees each note, and says yes here or with --yes.
bool IsConfirmed(const DropFlags& flags, const std::string& shown,
                 const char* question) {
  if (flags.decision.yes) return true;
  Say(Printable(shown));
  return Confirm(question);
}

// A note stays in the workflow repository's history for good.
absl::Status Mask(v1::DropNote& note) {
  size_t count = 0;
  const auto mask = [&count](std::string& text) {
    count += FindCredentials(text).size();
    text = MaskCredentials(text);
  };
  if (note.has_comment()) mask(*note.mutable_comment()->mutable_text());
  if (note.has_approval()) mask(*note.mutable_approval()->mutable_note());
  if (note.has_task()) {
    v1::TaskNote& task = *note.mutable_task();
    if (!FindCredentials(task.repo()).empty()) {
      return Invalid("--repo: it holds a credential; the worker uses its own");
    }
    mask(*task.mutable_task());
    ASSIGN_OR_RETURN(std::string context, DecodeBase64(task.context_base64()));
    mask(context);
    task.set_context_base64(absl::Base64Escape(context));
  }
  if (count > 0) Say("Masked " + Plural(count, "credential") + " in the note.");
  return absl::OkStatus();
}

Exit SendAndSync(const Invocation& invocation, const Gatekeeper& gatekeeper,
                 v1::DropNote note) {
  ASSIGN_OR_RETURN(const SignedNote sent, gatekeeper.Send(std::move(note)));
  Gatekeeper::Synced synced;
  const absl::Status pushed = gatekeeper.Sync(synced);
  for (const std::string& fault : synced.faults) Say("warning: " + fault);
  if (!pushed.ok()) {
    Say(absl::StrCat("It is kept for the next `drop sync`, since ",
                     pushed.message()));
  }
  return invocation.Show({{"id", sent.id}, {"pushed", pushed.ok()}},
                         sent.id + "\n");
}

absl::StatusOr<std::pair<std::string, v1::DropNote>> FindDraft(
    const Gatekeeper& gatekeeper, const std::string& id) {
  ASSIGN_OR_RETURN(auto drafts, gatekeeper.Drafts());
  std::erase_if(drafts, [&id](const auto& draft) {
    return !draft.first.starts_with(id);
  });
  if (drafts.size() != 1) {
    return Invalid("'", OneLine(id, 80), "' fits ",
                   Plural(drafts.size(), "draft"),
                   "; see `agent-vault drop list`");
  }
  if (!drafts[0].second.has_task() && !drafts[0].second.has_comment())
    return Invalid("a draft is a task or a comment");
  return drafts[0];
}

// What the flags give is added to the draft, if there is one.
absl::Status Fill(const DropFlags& flags, v1::DropNote& note) {
  if (flags.is_comment || note.has_comment()) {
    if (!flags.task.task.empty())
      note.mutable_comment()->set_text(ToUtf8(flags.task.task));
    if (!flags.decision.id.empty())
      note.mutable_comment()->set_about(ToUtf8(flags.decision.id));
    return note.comment().text().empty() ? Invalid("give the comment's text")
                                         : absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const v1::SubmitRequest request, MakeRequest(flags.task));
  v1::TaskNote task;
  task.set_task(request.task());
  task.set_context_base64(absl::Base64Escape(request.context_bytes()));
  task.set_chore(request.chore());
  // A path is one on the worker's host, so it goes as it was typed.
  task.set_repo(ToUtf8(flags.task.repo));
  task.set_base(request.base());
  task.set_head(request.head());
  note.mutable_task()->MergeFrom(task);
  return note.task().task().empty() ? Invalid("give a task, or --draft ID")
                                    : absl::OkStatus();
}

absl::Status FillApproval(const Gatekeeper& gatekeeper, const Reading& reading,
                          const DropFlags& flags, v1::ApprovalNote& approval) {
  const v1::ResultNote& result = reading.note.note.result();
  approval.set_task_id(reading.task.task_id());
  approval.set_note(ToUtf8(flags.decision.note));
  approval.set_rejects(flags.rejects);
  if (!flags.rejects && !result.refusal().empty()) {
    return Precondition(
        "the proposal holds a credential, and is not in the drop; approve it "
        "at the worker, or add --reject");
  }
  // With no preview, it has its approval, and this asks for another try.
  if (flags.rejects || !result.has_preview()) return absl::OkStatus();
  if (!reading.task.blocks().empty() && !flags.decision.acknowledge_blocks) {
    return Precondition("the task has ",
                        Plural(reading.task.blocks_size(), "block"),
                        "; see `drop show`, and add --acknowledge-blocks");
  }
  if (reading.held && !flags.decision.override_hold) {
    return Precondition(
        "the audit holds the proposal; see `drop show`, and add "
        "--override-hold");
  }
  approval.set_digest(result.preview().digest());
  approval.set_acknowledge_blocks(flags.decision.acknowledge_blocks);
  approval.set_override_hold(flags.decision.override_hold);
  ASSIGN_OR_RETURN(const KeyRing keys, KeysIn(result, gatekeeper.root()));
  const std::string key = gatekeeper.key().public_key().ToString();
  if (keys.RoleAt(key, KeyRing::kForever) != v1::ROLE_APPROVER)
    return absl::OkStatus();
  v1::ApproverSignature& signature = *approval.mutable_signature();
  signature.set_name(keys.grants().at(key).name);
  signature.set_key(key);
  signature.set_value(absl::Base64Escape(gatekeeper.key().Sign(
      ApprovalStatement(approval.task_id(), result.preview().head(),
                        result.preview().change()))));
  return absl::OkStatus();
}

}  // namespace

Path DropFolder(const Invocation& invocation, const std::string& given) {
  std::error_code ignored;
  return given.empty() ? invocation.settings.home / "drop"
                       : std::filesystem::absolute(given, ignored);
}

Exit DropInit(const Invocation& invocation, const DropFlags& flags) {
  v1::GatekeeperConfig config;
  config.set_remote(ToUtf8(RepositoryArgument(flags.remote)));
  config.set_token_file(ToUtf8(AbsolutePath(flags.token_file)));
  const absl::StatusOr<VerifierKey> root = ReadVerifierKey(flags.ledger);
  RETURN_IF_ERROR(Annotate(root.status(), "--ledger"));
  config.set_ledger(root->ToString());
  ASSIGN_OR_RETURN(
      const Gatekeeper gatekeeper,
      Gatekeeper::Create(DropFolder(invocation, flags.folder), config));
  const std::string key = gatekeeper.key().public_key().ToString();
  const std::string& remote = gatekeeper.config().remote();
  return invocation.Show(
      {{"folder", gatekeeper.folder()}, {"remote", remote}, {"key", key}},
      absl::StrFormat("Made %s. The worker's gateway.toml "
                      "needs:\n\n[drop]\nrepo = %s\nsenders = [{ name = "
                      "\"me\", key = \"%s\", may_approve = true }]\n",
                      gatekeeper.folder().string(), DumpJson(remote), key));
}

Exit DropSend(const Invocation& invocation, const DropFlags& flags) {
  ASSIGN_OR_RETURN(const Gatekeeper gatekeeper, Open(invocation, flags));
  std::pair<std::string, v1::DropNote> draft;
  if (!flags.draft.empty()) {
    ASSIGN_OR_RETURN(draft, FindDraft(gatekeeper, flags.draft));
  }
  RETURN_IF_ERROR(Fill(flags, draft.second));
  RETURN_IF_ERROR(Mask(draft.second));
  if (!IsConfirmed(flags, DescribeBody(draft.second), "Sign and send this?")) {
    if (draft.first.empty()) {
      ASSIGN_OR_RETURN(draft.first, gatekeeper.SaveDraft(draft.second));
    }
    return invocation.Show(
        {{"draft", draft.first}},
        "Nothing was sent. To send it: agent-vault drop send --draft " +
            draft.first.substr(0, 8) + " --yes\n",
        kExitNegative);
  }
  Exit sent = SendAndSync(invocation, gatekeeper, draft.second);
  if (sent.ok() && !draft.first.empty())
    RETURN_IF_ERROR(gatekeeper.RemoveDraft(draft.first));
  return sent;
}

Exit DropDiscard(const Invocation& invocation, const DropFlags& flags) {
  ASSIGN_OR_RETURN(const Gatekeeper gatekeeper, Open(invocation, flags));
  ASSIGN_OR_RETURN(const auto draft, FindDraft(gatekeeper, flags.draft));
  RETURN_IF_ERROR(gatekeeper.RemoveDraft(draft.first));
  return invocation.Show({{"discarded", draft.first}}, "Discarded.\n");
}

Exit DropList(const Invocation& invocation, const DropFlags& flags) {
  ASSIGN_OR_RETURN(const Gatekeeper gatekeeper, Open(invocation, flags));
  ASSIGN_OR_RETURN(std::vector<SignedNote> notes,
                   gatekeeper.Notes(flags.limit));
  ASSIGN_OR_RETURN(const auto drafts, gatekeeper.Drafts());
  Json json = {{"notes", Json::array()}, {"drafts", Json::array()}};
  std::string text;
  for (SignedNote& note : notes) {
    const Reading reading = Reading::Of(gatekeeper, std::move(note));
    json["notes"].push_back(reading.ToJson(/*for_agent=*/false));
    json["notes"].back().erase("task");
    absl::StrAppendFormat(&text, "%s  %-8s  %s\n", reading.note.id.substr(0, 8),
                          reading.note.kind(), reading.Headline());
  }
  for (const auto& [id, draft] : drafts) {
    const std::string headline =
        OneLine(draft.task().task() + draft.comment().text(), 60);
    json["drafts"].push_back({{"id", id}, {"headline", headline}});
    absl::StrAppendFormat(&text, "%s  %-8s  %s\n", id.substr(0, 8), "DRAFT",
                          headline);
  }
  return invocation.Show(json, text.empty() ? "No notes.\n" : text);
}

Exit DropShow(const Invocation& invocation, const DropFlags& flags) {
  ASSIGN_OR_RETURN(const Gatekeeper gatekeeper, Open(invocation, flags));
  ASSIGN_OR_RETURN(const Reading reading,
                   FindNote(gatekeeper, flags.decision.id));
  if (!flags.out.empty()) {
    if (reading.note.note.result().receipt().empty())
      return Invalid("--receipt: that note has none");
    RETURN_IF_ERROR(
        WriteFile(flags.out, reading.note.note.result().receipt(), 0644));
  }
  return invocation.Show(
      reading.ToJson(/*for_agent=*/false), reading.Describe(),
      reading.problem.empty() ? kExitSuccess : kExitNegative);
}

Exit DropApprove(const Invocation& invocation, const DropFlags& flags) {
  ASSIGN_OR_RETURN(const Gatekeeper gatekeeper, Open(invocation, flags));
  ASSIGN_OR_RETURN(const Reading reading,
                   FindNote(gatekeeper, flags.decision.id));
  if (reading.task.state() != v1::TASK_STATE_AWAITING_APPROVAL) {
    return Precondition("that is no verified result that awaits approval: ",
                        reading.Headline());
  }
  v1::DropNote note;
  RETURN_IF_ERROR(
      FillApproval(gatekeeper, reading, flags, *note.mutable_approval()));
  RETURN_IF_ERROR(Mask(note));
  const v1::ResultNote& result = reading.note.note.result();
  const bool approves = !flags.rejects && result.has_preview();
  if (!IsConfirmed(
          flags,
          approves ? DescribePreview(reading.task, result.preview())
                   : DescribeBody(note),
          approves ? "Publish exactly this?" : "Sign and send this?")) {
    return invocation.Show(
        {{"id", nullptr}},
        "Nothing was sent. To confirm without a terminal, add --yes.\n",
        kExitNegative);
  }
  return SendAndSync(invocation, gatekeeper, std::move(note));
}

Exit DropRelease(const Invocation& invocation, const DropFlags& flags) {
  ASSIGN_OR_RETURN(const Gatekeeper gatekeeper, Open(invocation, flags));
  ASSIGN_OR_RETURN(const Reading reading,
                   FindNote(gatekeeper, flags.decision.id));
  if (!IsConfirmed(flags, reading.Describe(), "Let an agent read this?")) {
    return invocation.Show(
        {{"released", nullptr}},
        "It is still held. To confirm without a terminal, add --yes.\n",
        kExitNegative);
  }
  RETURN_IF_ERROR(gatekeeper.Release(reading.note.id));
  return invocation.Show({{"released", reading.note.id}}, "Released.\n");
}

Exit DropSync(const Invocation& invocation, const DropFlags& flags) {
  ASSIGN_OR_RETURN(const Gatekeeper gatekeeper, Open(invocation, flags));
  Gatekeeper::Synced synced;
  const absl::Status status = gatekeeper.Sync(synced);
  for (const std::string& fault : synced.faults) Say("warning: " + fault);
  RETURN_IF_ERROR(status);
  return invocation.Show(
      {{"received", synced.received},
       {"sent", synced.sent},
       {"faults", synced.faults}},
      absl::StrCat("Received ", Plural(synced.received, "note"), ", and sent ",
                   synced.sent, ".\n"),
      synced.faults.empty() ? kExitSuccess : kExitNegative);
}

Exit DropEpiq(const Invocation& invocation, const DropFlags& flags) {
  ASSIGN_OR_RETURN(const Gatekeeper gatekeeper, Open(invocation, flags));
  ASSIGN_OR_RETURN(
      const Mirrored mirrored,
      MirrorToEpiq(gatekeeper, flags.remote.empty()
                                   ? gatekeeper.config().remote()
                                   : RepositoryArgument(flags.remote)));
  return invocation.Show(
      {{"events", mirrored.events}, {"drafts", mirrored.drafts}},
      absl::StrCat("Wrote ", Plural(mirrored.events, "event"), ", and took ",
                   Plural(mirrored.drafts, "ticket"), " as drafts.\n"));
}

}  // namespace agentvault::cli
