#include "cli/epiq/mirror.h"

#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "cli/drop/checked_note.h"
#include "cli/epiq/board.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/config/credentials.h"
#include "lib/markdown/code.h"
#include "lib/markdown/defuse.h"
#include "lib/task/trail.h"

namespace agentvault::cli {
namespace {

constexpr uint64_t kMaxFetchBytes = uint64_t{2} << 30;
constexpr uint64_t kMaxLogBytes = uint64_t{16} << 20;

std::string Actor() { return EpiqId("epiq:actor:agent-vault"); }
std::string OwnLog() {
  return ".epiq/events/" + absl::AsciiStrToLower(Actor()) + ".jsonl";
}

// Deterministic, so that the board itself shows what has been mirrored.
std::string NodeOf(const std::string& note_id) {
  return "0" + EpiqId(note_id).substr(1);
}

absl::StatusOr<std::string> StateBranchOf(const BareRepo& clone,
                                          const GitRemote& remote) {
  RETURN_IF_ERROR(clone.Init());
  ASSIGN_OR_RETURN(const auto heads, clone.ListRemote(remote, {"HEAD"}));
  if (!heads.empty()) {
    RETURN_IF_ERROR(
        clone.Fetch(remote, {}, {"+HEAD:refs/project"}, kMaxFetchBytes));
  }
  const absl::StatusOr<std::string> project = clone.Run(
      {.arguments = {"cat-file", "blob", "refs/project:.epiq/project.json"},
       .max_bytes = 65536});
  std::string branch =
      TextOf(ParseJson(project.value_or("")).value_or(nullptr), "stateBranch");
  // The file must not be able to point our commits at a branch of code.
  if (!IsRefName(branch) || !absl::StrContains(branch, "epiq")) {
    return Invalid(
        "the repository has no .epiq/project.json that names an Epiq state "
        "branch");
  }
  return branch;
}

// By path.
absl::StatusOr<std::map<std::string, std::string>> ReadLogs(
    const RemoteBranch& branch, const std::string& tip) {
  ASSIGN_OR_RETURN(const std::string listed,
                   branch.clone().Run({{"ls-tree", "-z", "--name-only", tip,
                                        ".epiq/events/"}}));
  std::map<std::string, std::string> logs;
  for (const std::string& path :
       std::vector<std::string>(absl::StrSplit(listed, '\0'))) {
    if (!path.ends_with(".jsonl")) continue;
    ASSIGN_OR_RETURN(logs[path],
                     branch.Read(absl::StrCat(tip, ":", path), kMaxLogBytes));
  }
  return logs;
}

// Agents read boards too, so what is held stays off it.
std::string CommentOn(const CheckedNote& result) {
  std::string text = result.Headline();
  if (result.task.has_proof()) {
    absl::StrAppend(&text, "\n\n",
                    Defuse(OneLine(result.task.proof().summary(), 2000)));
  }
  if (result.task.has_proposal() && (!result.held || result.released)) {
    std::string said;
    for (const v1::Gap& gap : result.task.proposal().incomplete())
      absl::StrAppend(&said, "Incomplete: ", gap.detail(), "\n\n");
    said += result.task.proposal().summary();
    absl::StrAppend(&text, "\n\nUntrusted, from a sandbox:\n",
                    Defuse(CutOutsideCode(MaskCredentials(said), 3000),
                           {.is_beside_checks = true}));
  }
  if (!result.task.receipt_hash().empty())
    absl::StrAppend(&text, "\n\nReceipt: ", result.task.receipt_hash());
  return text;
}

// Returns the tickets that have a task.
absl::StatusOr<std::set<std::string>> WriteNotes(const Sender& sender,
                                                 Board& board) {
  const std::string busy = board.Lane("In progress");
  const std::string done = board.Lane("Done");
  if (busy.empty() || done.empty())
    return Invalid("the board needs the lanes Todo, In progress and Done");
  const auto move = [&board](const std::string& ticket,
                             const std::string& lane) {
    if (board.nodes().at(ticket).parent != lane) {
      board.Write(
          "move.node",
          {{"id", ticket}, {"parent", lane}, {"rank", board.RankAtEnd(lane)}});
    }
  };
  const auto comment = [&board](const SignedNote& note,
                                const std::string& ticket,
                                const std::string& text) {
    board.Write("add.issue.comment", {{"id", NodeOf("comment " + note.id)},
                                      {"issue", ticket},
                                      {"author", Actor()},
                                      {"md", text}});
  };
  std::map<std::string, std::string> tickets;  // By the task note's id.
  std::set<std::string> taken;
  ASSIGN_OR_RETURN(const std::vector<SignedNote> notes, sender.Notes());
  for (const SignedNote& note : notes) {
    if (!sender.Trusts(note)) continue;
    const v1::TaskNote& task = note.note.task();
    if (note.note.has_task()) {
      taken.insert(tickets[note.id] = board.nodes().contains(task.ticket())
                                          ? task.ticket()
                                          : NodeOf(note.id));
    }
    const auto ticket = tickets.find(
        note.note.has_task() ? note.id : note.note.result().answers());
    if (ticket == tickets.end() ||
        board.nodes().contains(NodeOf("comment " + note.id)))
      continue;
    if (!board.nodes().contains(ticket->second)) {
      board.Write("add.issue",
                  {{"id", ticket->second},
                   {"name", OneLine(MaskCredentials(task.task()), 200)},
                   {"parent", busy},
                   {"rank", board.RankAtEnd(busy)}});
    }
    const CheckedNote checked = CheckedNote::Of(sender, note);
    const bool ended =
        note.note.has_result() && checked.problem.empty() &&
        (checked.task.task_id().empty() || IsFinal(checked.task.state()));
    comment(
        note, ticket->second,
        note.note.has_task() ? "Sent as note " + note.id : CommentOn(checked));
    move(ticket->second, ended ? done : busy);
  }
  return taken;
}

absl::StatusOr<uint64_t> DraftTickets(const Sender& sender, const Board& board,
                                      std::set<std::string> taken) {
  ASSIGN_OR_RETURN(const auto drafts, sender.Drafts());
  for (const auto& [id, draft] : drafts) taken.insert(draft.task().ticket());
  const std::string todo = board.Lane("Todo");
  uint64_t count = 0;
  for (const auto& [id, node] : board.nodes()) {
    if (node.kind != "issue" || node.deleted || todo.empty() ||
        node.parent != todo || taken.contains(id))
      continue;
    v1::DropNote note;
    note.mutable_task()->set_task(std::string(
        absl::StripAsciiWhitespace(node.name + "\n\n" + node.description)));
    note.mutable_task()->set_ticket(id);
    RETURN_IF_ERROR(sender.SaveDraft(note).status());
    ++count;
  }
  return count;
}

}  // namespace

absl::StatusOr<Mirrored> MirrorToEpiq(const Sender& sender,
                                      const std::string& repo) {
  ASSIGN_OR_RETURN(const GitRemote remote, sender.RemoteAt(repo));
  const BareRepo clone(sender.directory() / "epiq.git");
  ASSIGN_OR_RETURN(const std::string name, StateBranchOf(clone, remote));
  const RemoteBranch branch(clone, remote, name);
  ASSIGN_OR_RETURN(const std::string tip, branch.Fetch(kMaxFetchBytes));
  if (tip.empty()) {
    return Invalid("the board's branch ", OneLine(name),
                   " has not been pushed");
  }
  ASSIGN_OR_RETURN(auto logs, ReadLogs(branch, tip));
  std::vector<std::string> lines;
  for (const auto& [path, text] : logs) {
    for (const absl::string_view line :
         absl::StrSplit(text, '\n', absl::SkipEmpty()))
      lines.emplace_back(line);
  }

  Board board(lines);
  std::string& own = logs[OwnLog()];
  if (own.empty()) {
    board.Write("create.contributor",
                {{"id", Actor()}, {"name", "agent-vault"}});
  }
  ASSIGN_OR_RETURN(std::set<std::string> taken, WriteNotes(sender, board));
  Mirrored mirrored{.events = static_cast<uint64_t>(
                        std::ranges::count(board.written(), '\n'))};
  ASSIGN_OR_RETURN(mirrored.drafts,
                   DraftTickets(sender, board, std::move(taken)));
  if (mirrored.events == 0) return mirrored;
  if (!own.empty() && !own.ends_with('\n')) own += '\n';
  ASSIGN_OR_RETURN(const std::string commit,
                   branch.Commit({tip}, {{OwnLog(), own + board.written()}},
                                 "[epiq:sync:agent-vault]"));
  RETURN_IF_ERROR(branch.Push(commit));
  return mirrored;
}

}  // namespace agentvault::cli
