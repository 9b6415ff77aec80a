#include "cli/mcp/drop_tools.h"

#include "absl/strings/escaping.h"
#include "cli/drop/checked_note.h"
#include "lib/base/proto_json.h"

namespace agentvault::cli {
namespace {

using Result = absl::StatusOr<Json>;

Result SaveDraft(const Sender& sender, const v1::DropNote& note) {
  ASSIGN_OR_RETURN(const std::string id, sender.SaveDraft(note));
  return Json{
      {"draft", id},
      {"next",
       "Nothing is sent until a person runs: agent-vault drop send --draft " +
           id.substr(0, 8)}};
}

Result DraftTask(const Sender& sender, const Json& arguments) {
  Json fields = arguments;
  fields.erase("context");
  v1::DropNote note;
  RETURN_IF_ERROR(MergeJson(fields, *note.mutable_task()));
  note.mutable_task()->set_context_base64(
      absl::Base64Escape(TextOf(arguments, "context")));
  return SaveDraft(sender, note);
}

Result DraftComment(const Sender& sender, const Json& arguments) {
  v1::DropNote note;
  RETURN_IF_ERROR(MergeJson(arguments, *note.mutable_comment()));
  return SaveDraft(sender, note);
}

Result List(const Sender& sender, const Json& /*arguments*/) {
  ASSIGN_OR_RETURN(std::vector<SignedNote> notes, sender.Notes(50));
  Json list = Json::array();
  for (SignedNote& note : notes) {
    list.push_back(
        CheckedNote::Of(sender, std::move(note)).ToJson(/*for_agent=*/true));
    list.back().erase("task");
  }
  return Json{{"notes", list}};
}

Result Show(const Sender& sender, const Json& arguments) {
  ASSIGN_OR_RETURN(const CheckedNote checked,
                   FindNote(sender, TextOf(arguments, "id")));
  return checked.ToJson(/*for_agent=*/true);
}

// A fault's detail is untrusted text, so only the person sees it.
Result Sync(const Sender& sender, const Json& /*arguments*/) {
  ASSIGN_OR_RETURN(const Sender::SyncResult synced, sender.Sync());
  return Json{{"received", synced.received},
              {"sent", synced.sent},
              {"faults", synced.faults.size()}};
}

}  // namespace

std::vector<mcp::Tool> DropTools(const Path& directory) {
  // The directory is locked only during a call, so that the person can work
  // too.
  const auto with = [&directory](Result (*tool)(const Sender&, const Json&)) {
    return [directory, tool](const Json& arguments) -> Result {
      ASSIGN_OR_RETURN(const Sender sender, Sender::Open(directory));
      return tool(sender, arguments);
    };
  };
  return {
      {"drop_draft_task",
       "Draft a task to run in a sandbox. A person must confirm it before it "
       "is sent.",
       {{"task", "string", "What to do, in plain words.", true},
        {"context", "string", "Text, such as a diff."},
        {"chore", "string", "Such as review, audit, bump or docs."},
        {"agent", "string", "A coding agent, such as codex, to do the work."},
        {"repo", "string",
         "A repository or pull request that the gateway may read."},
        {"base", "string", "The ref to compare the change with."},
        {"head", "string", "Its branch, tag or commit."}},
       false,
       with(DraftTask),
       false},
      {"drop_draft_comment",
       "Draft a comment. A person must confirm it before it is sent.",
       {{"text", "string", "The comment.", true},
        {"about", "string", "The id of a note."}},
       false,
       with(DraftComment),
       false},
      {"drop_sync",
       "Fetch new notes, and push those that a person has confirmed.",
       {},
       false,
       with(Sync),
       false},
      {"drop_list", "List the latest 50 notes.", {}, true, with(List)},
      {"drop_show",
       "Show a note, or the latest result of a task. A held note's text is "
       "hidden until a person releases it.",
       {{"id", "string", "The id of a note or a task, or a prefix.", true}},
       true,
       with(Show)},
  };
}

}  // namespace agentvault::cli
