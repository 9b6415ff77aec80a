
#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "cli/arguments.h"
#include "cli/commands/shared_flags.h"
#include "cli/drop/checked_note.h"
#include "cli/epiq/mirror.h"
#include "cli/keys.h"
#include "cli/task_text.h"
#include "lib/base/text.h"
#include "lib/config/credentials.h"
#include "lib/task/blocks.h"

namespace agentvault::cli {
namespace {

// A person confirms each note, here or with --yes.
bool IsConfirmed(bool yes, const std::string& shown, const char* question) {
  if (yes) return true;
  Say(Printable(shown));
  return Confirm(question);
}

// A note stays in the dead drop's Git history forever.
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
      return Invalid(
          "--repo: remove the credential from the URL; the gateway uses its "
          "own");
    }
    mask(*task.mutable_task());
    ASSIGN_OR_RETURN(std::string context, DecodeBase64(task.context_base64()));
    mask(context);
    task.set_context_base64(absl::Base64Escape(context));
  }
  if (count > 0) Say("Masked " + Plural(count, "credential") + " in the note.");
  return absl::OkStatus();
}

Exit SendAndSync(const Invocation& invocation, const Sender& sender,
                 v1::DropNote note) {
  ASSIGN_OR_RETURN(const SignedNote sent, sender.Send(std::move(note)));
  const absl::Status pushed = sender.Sync().status();
  if (!pushed.ok()) {
    Say(absl::StrCat("The note is saved for the next `drop sync`, because ",
                     pushed.message()));
  }
  return invocation.Show({{"id", sent.id}, {"pushed", pushed.ok()}},
                         sent.id + "\n");
}

absl::StatusOr<std::pair<std::string, v1::DropNote>> FindDraft(
    const Sender& sender, const std::string& id) {
  ASSIGN_OR_RETURN(auto drafts, sender.Drafts());
  std::erase_if(drafts, [&id](const auto& draft) {
    return !draft.first.starts_with(id);
  });
  if (drafts.size() != 1) {
    return Invalid("'", OneLine(id, 80), "' matches ",
                   Plural(drafts.size(), "draft"),
                   "; see `agent-vault drop list`");
  }
  if (!drafts[0].second.has_task() && !drafts[0].second.has_comment())
    return Invalid("that draft is neither a task nor a comment");
  return drafts[0];
}

struct DropInitFlags : DropDirectoryFlag {
  const std::string& ledger =
      Option("--ledger KEY",
             "The ledger's root key from `key public`, or a file that holds it",
             {.required = true});
  const std::string& remote = Option(
      "--remote URL", "The dead drop's repository (default: a new local one)");
  const std::string& token_file =
      Option("--token-file FILE",
             "A file with a token that can push to that repository");
};

Exit DropInit(const Invocation& invocation, const DropInitFlags& flags) {
  v1::GatekeeperConfig config;
  config.set_remote(ToUtf8(RepositoryArgument(flags.remote)));
  config.set_token_file(ToUtf8(AbsolutePath(flags.token_file)));
  const absl::StatusOr<VerifierKey> root = ReadVerifierKey(flags.ledger);
  RETURN_IF_ERROR(Annotate(root.status(), "--ledger"));
  config.set_ledger(root->ToString());
  ASSIGN_OR_RETURN(
      const Sender sender,
      Sender::Create(DropDirectory(invocation, flags.directory), config));
  const std::string key = sender.key().public_key().ToString();
  const std::string& remote = sender.config().remote();
  return invocation.Show(
      {{"folder", sender.directory()}, {"remote", remote}, {"key", key}},
      absl::StrFormat("Created %s. Add this to the gateway's "
                      "gateway.toml:\n\n[drop]\nrepo = %s\nsenders = [{ name = "
                      "\"me\", key = \"%s\", may_approve = true }]\n",
                      sender.directory().string(), DumpJson(remote), key));
}

struct DropSendFlags : DropDirectoryFlag, InputFlags {
  const std::string& text =
      Option("TEXT", "The text of the task or comment", {.may_be_empty = true});
  const std::string& chore = Option("--chore NAME", "The chore to run");
  const std::string& agent =
      Option("--agent NAME", "The coding agent that does the work");
  const std::string& draft = Option("--draft ID", "Start from this draft");
  const std::string& about =
      Option("--about ID", "The note that the comment is about",
             {.needs = "--comment"});
  const bool& is_comment =
      Switch("--comment", "Send a comment instead of a task");
  const bool& yes = Switch("-y,--yes", "Send without asking");
};

// What the flags give is added to the draft, if there is one.
absl::Status Fill(const DropSendFlags& flags, v1::DropNote& note) {
  if (flags.is_comment || note.has_comment()) {
    if (!flags.text.empty())
      note.mutable_comment()->set_text(ToUtf8(flags.text));
    if (!flags.about.empty())
      note.mutable_comment()->set_about(ToUtf8(flags.about));
    return note.comment().text().empty() ? Invalid("give the comment's text")
                                         : absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const v1::SubmitRequest request,
                   flags.ToRequest(flags.text, flags.chore));
  v1::TaskNote task;
  task.set_task(request.task());
  task.set_context_base64(absl::Base64Escape(request.context_bytes()));
  task.set_chore(request.chore());
  task.set_agent(ToUtf8(flags.agent));
  // A path refers to the gateway's host, so it is sent as typed.
  task.set_repo(ToUtf8(flags.repo));
  task.set_base(request.base());
  task.set_head(request.head());
  note.mutable_task()->MergeFrom(task);
  return note.task().task().empty() ? Invalid("give a task, or --draft ID")
                                    : absl::OkStatus();
}

Exit DropSend(const Invocation& invocation, const DropSendFlags& flags) {
  ASSIGN_OR_RETURN(const Sender sender, flags.Open(invocation));
  std::pair<std::string, v1::DropNote> draft;
  if (!flags.draft.empty()) {
    ASSIGN_OR_RETURN(draft, FindDraft(sender, flags.draft));
  }
  RETURN_IF_ERROR(Fill(flags, draft.second));
  RETURN_IF_ERROR(Mask(draft.second));
  if (!IsConfirmed(flags.yes, DescribeBody(draft.second),
                   "Sign and send this?")) {
    if (draft.first.empty()) {
      ASSIGN_OR_RETURN(draft.first, sender.SaveDraft(draft.second));
    }
    return invocation.Show(
        {{"draft", draft.first}},
        "Nothing was sent. To send it: agent-vault drop send --draft " +
            draft.first.substr(0, 8) + " --yes\n",
        kExitNegative);
  }
  Exit sent = SendAndSync(invocation, sender, draft.second);
  if (sent.ok() && !draft.first.empty())
    RETURN_IF_ERROR(sender.RemoveDraft(draft.first));
  return sent;
}

struct DropDiscardFlags : DropDirectoryFlag {
  const std::string& draft = Option("ID", "The draft's id", {.required = true});
};

Exit DropDiscard(const Invocation& invocation, const DropDiscardFlags& flags) {
  ASSIGN_OR_RETURN(const Sender sender, flags.Open(invocation));
  ASSIGN_OR_RETURN(const auto draft, FindDraft(sender, flags.draft));
  RETURN_IF_ERROR(sender.RemoveDraft(draft.first));
  return invocation.Show({{"discarded", draft.first}}, "Discarded.\n");
}

struct DropListFlags : DropDirectoryFlag {
  const uint32_t& limit = Option<uint32_t>(
      "--limit N", "List at most this many notes", {.by_default = "50"});
};

Exit DropList(const Invocation& invocation, const DropListFlags& flags) {
  ASSIGN_OR_RETURN(const Sender sender, flags.Open(invocation));
  ASSIGN_OR_RETURN(std::vector<SignedNote> notes, sender.Notes(flags.limit));
  ASSIGN_OR_RETURN(const auto drafts, sender.Drafts());
  Json json = {{"notes", Json::array()}, {"drafts", Json::array()}};
  std::string text;
  for (SignedNote& note : notes) {
    const CheckedNote checked = CheckedNote::Of(sender, std::move(note));
    json["notes"].push_back(checked.ToJson(/*for_agent=*/false));
    json["notes"].back().erase("task");
    absl::StrAppendFormat(&text, "%s  %-8s  %s\n", checked.note.id.substr(0, 8),
                          checked.note.kind(), checked.Headline());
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

struct NoteIdFlags : DropDirectoryFlag {
  const std::string& id =
      Option("ID", "The id of a note or a task", {.required = true});
};

struct DropShowFlags : NoteIdFlags {
  const std::string& receipt =
      Option("--receipt FILE", "Also save the receipt to this file");
};

Exit DropShow(const Invocation& invocation, const DropShowFlags& flags) {
  ASSIGN_OR_RETURN(const Sender sender, flags.Open(invocation));
  ASSIGN_OR_RETURN(const CheckedNote checked, FindNote(sender, flags.id));
  if (!flags.receipt.empty()) {
    if (checked.note.note.result().receipt().empty())
      return Invalid("--receipt: that note has no receipt");
    RETURN_IF_ERROR(
        WriteFile(flags.receipt, checked.note.note.result().receipt(), 0644));
  }
  return invocation.Show(
      checked.ToJson(/*for_agent=*/false), checked.Describe(),
      checked.problem.empty() ? kExitSuccess : kExitNegative);
}

struct DropRejectFlag : NoteIdFlags {
  const bool& rejects = Switch("--reject", "Reject the proposal");
};

struct DropApproveFlags : DropRejectFlag, DecisionFlags {
  const bool& yes = Switch("-y,--yes", "Send without asking");
};

absl::Status FillApproval(const Sender& sender, const CheckedNote& checked,
                          const DropApproveFlags& flags,
                          v1::ApprovalNote& approval) {
  const v1::ResultNote& result = checked.note.note.result();
  approval.set_task_id(checked.task.task_id());
  approval.set_note(ToUtf8(flags.note));
  approval.set_rejects(flags.rejects);
  if (!flags.rejects && !result.refusal().empty()) {
    return Precondition(
        "the proposal contains a credential, so it is not in the dead drop; "
        "approve it on the gateway's host, or add --reject");
  }
  // With no preview, it is already approved, and this note retries publishing.
  if (flags.rejects || !result.has_preview()) return absl::OkStatus();
  if (const uint64_t blocks = CountNewBlocks(checked.task);
      blocks > 0 && !flags.acknowledge_blocks) {
    return Precondition("the task has ", Plural(blocks, "block"),
                        "; see `drop show`, and add --acknowledge-blocks");
  }
  if (checked.held && !flags.override_hold) {
    return Precondition(
        "the audit agent holds the proposal; see `drop show`, and add "
        "--override-hold");
  }
  approval.set_digest(result.preview().digest());
  approval.set_acknowledge_blocks(flags.acknowledge_blocks);
  approval.set_override_hold(flags.override_hold);
  ASSIGN_OR_RETURN(const KeyRing keys, KeysIn(result, sender.root()));
  if (const auto signature = SignApproval(
          keys, sender.key(), approval.task_id(), result.preview())) {
    *approval.mutable_signature() = *signature;
  }
  return absl::OkStatus();
}

Exit DropApprove(const Invocation& invocation, const DropApproveFlags& flags) {
  ASSIGN_OR_RETURN(const Sender sender, flags.Open(invocation));
  ASSIGN_OR_RETURN(const CheckedNote checked, FindNote(sender, flags.id));
  if (checked.task.state() != v1::TASK_STATE_AWAITING_APPROVAL) {
    return Precondition(
        "that note is not a verified result awaiting approval: ",
        checked.Headline());
  }
  v1::DropNote note;
  RETURN_IF_ERROR(
      FillApproval(sender, checked, flags, *note.mutable_approval()));
  RETURN_IF_ERROR(Mask(note));
  const v1::ResultNote& result = checked.note.note.result();
  const bool approves = !flags.rejects && result.has_preview();
  if (!IsConfirmed(
          flags.yes,
          approves ? DescribePreview(checked.task, result.preview())
                   : DescribeBody(note),
          approves ? "Publish exactly this?" : "Sign and send this?")) {
    return invocation.Show(
        {{"id", nullptr}},
        "Nothing was sent. To confirm without a terminal, add --yes.\n",
        kExitNegative);
  }
  return SendAndSync(invocation, sender, std::move(note));
}

struct DropReleaseFlags : NoteIdFlags {
  const bool& yes = Switch("-y,--yes", "Release without asking");
};

Exit DropRelease(const Invocation& invocation, const DropReleaseFlags& flags) {
  ASSIGN_OR_RETURN(const Sender sender, flags.Open(invocation));
  ASSIGN_OR_RETURN(const CheckedNote checked, FindNote(sender, flags.id));
  if (!IsConfirmed(flags.yes, checked.Describe(), "Let an agent read this?")) {
    return invocation.Show(
        {{"released", nullptr}},
        "The note is still held. To confirm without a terminal, add --yes.\n",
        kExitNegative);
  }
  RETURN_IF_ERROR(sender.Release(checked.note.id));
  return invocation.Show({{"released", checked.note.id}}, "Released.\n");
}

Exit DropSync(const Invocation& invocation, const DropDirectoryFlag& flags) {
  ASSIGN_OR_RETURN(const Sender sender, flags.Open(invocation));
  ASSIGN_OR_RETURN(const Sender::SyncResult synced, sender.Sync());
  return invocation.Show(
      {{"received", synced.received},
       {"sent", synced.sent},
       {"faults", synced.faults}},
      absl::StrCat("Received ", Plural(synced.received, "note"), ", and sent ",
                   synced.sent, ".\n"),
      synced.faults.empty() ? kExitSuccess : kExitNegative);
}

struct DropEpiqFlags : DropDirectoryFlag {
  const std::string& remote =
      Option("REPO", "The board's repository (default: the dead drop's)");
};

Exit DropEpiq(const Invocation& invocation, const DropEpiqFlags& flags) {
  ASSIGN_OR_RETURN(const Sender sender, flags.Open(invocation));
  ASSIGN_OR_RETURN(
      const Mirrored mirrored,
      MirrorToEpiq(sender, flags.remote.empty()
                               ? sender.config().remote()
                               : RepositoryArgument(flags.remote)));
  return invocation.Show(
      {{"events", mirrored.events}, {"drafts", mirrored.drafts}},
      absl::StrCat("Wrote ", Plural(mirrored.events, "event"),
                   ", and imported ", Plural(mirrored.drafts, "ticket"),
                   " as drafts.\n"));
}

}  // namespace

void AddDropCommands(Subcommand& program) {
  Subcommand& drop = program.Add(
      "drop",
      "Send tasks and approvals through a dead drop (a Git repository)");
  drop.Add("init", "Create a sender's key and directory", DropInit);
  drop.Add("send", "Sign and send a task or a comment", DropSend);
  drop.Add("discard", "Delete a draft", DropDiscard);
  drop.Add("sync", "Fetch new notes, and push unsent ones", DropSync);
  drop.Add("list", "List the latest notes and the drafts", DropList);
  drop.Add("show", "Show a note, and verify its receipt offline", DropShow);
  drop.Add("approve", "Send a note that approves or rejects a proposal",
           DropApprove);
  drop.Add("release", "Let an agent read a held note", DropRelease);
  drop.Add("epiq", "Sync with an Epiq board; tickets become drafts", DropEpiq);
}

}  // namespace agentvault::cli
