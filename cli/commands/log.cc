#include <algorithm>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "cli/commands/commands.h"
#include "cli/connection.h"
#include "cli/task_text.h"
#include "lib/base/proto_json.h"
#include "lib/report/checks_text.h"
#include "lib/task/blocks.h"
#include "lib/task/task_view.h"

namespace agentvault::cli {
namespace {

std::string DescribeMove(const v1::Move& move) {
  const auto* decision =
      v1::Move::descriptor()->FindFieldByNumber(move.decision_case());
  std::string text = decision->name();
  if (move.has_call()) absl::StrAppend(&text, " ", move.call().tool());
  if (move.has_rework()) text += ": the checks failed, so the model goes on";
  if (move.has_summary()) {
    absl::StrAppend(&text, ", keeping ",
                    Plural(move.summary().kept_turns(), "turn"));
  }
  return absl::StrCat(text, " (", NameOf(move.mode()), ")");
}

std::string DescribeRequest(const v1::ModelRequest& request) {
  std::string text = Plural(CountMessages(request), "message");
  if (request.purpose() == v1::ModelRequest::PURPOSE_UNSPECIFIED) return text;
  return absl::StrCat(
      absl::StrReplaceAll(NameOf(request.purpose()), {{"_", " "}}), ", ", text);
}

std::string DescribeReply(const v1::ModelReply& reply) {
  std::string text = absl::StrCat("HTTP ", reply.http_status());
  if (const uint64_t tokens = reply.prompt_tokens() + reply.completion_tokens();
      tokens > 0)
    absl::StrAppend(&text, ", ", Plural(tokens, "token"));
  if (reply.cached_tokens() > 0)
    absl::StrAppend(&text, " (", reply.cached_tokens(), " cached)");
  return text;
}

// A few words on a commit, from the view of its task.
std::string Summarize(const Record& record, const Trail& trail,
                      const v1::Task& task) {
  const v1::Commit& commit = record.commit;
  const auto step_of = [&](const std::string& intent) -> const v1::Step& {
    return task.steps(
        static_cast<int>(trail.Find(intent)->commit.step_intent().number()) -
        1);
  };
  switch (commit.body_case()) {
    case v1::Commit::kSubmission:
      return task.task();
    case v1::Commit::kCancellation:
      return "by " + commit.cancellation().cancelled_by();
    case v1::Commit::kModelRequest:
      return DescribeRequest(commit.model_request());
    case v1::Commit::kModelReply:
      return DescribeReply(commit.model_reply());
    case v1::Commit::kMove:
      return DescribeMove(commit.move());
    case v1::Commit::kStepIntent:
      return absl::StrCat(commit.step_intent().number(),
                          commit.step_intent().has_job() ? " (job): " : ": ",
                          step_of(record.id).title());
    case v1::Commit::kStepStart:
      return absl::StrCat(
          commit.step_start().backend(), ", profile ",
          commit.step_start().profile(),
          commit.step_start().environment().empty() ? "" : ", environment ",
          absl::StripPrefix(commit.step_start().environment(), "sha256:")
              .substr(0, 12),
          commit.step_start().egress().empty() ? "" : ", egress to ",
          absl::StrJoin(commit.step_start().egress(), ", "),
          commit.step_start().has_trifecta_waiver() ? ", with accept_trifecta"
                                                    : "");
    case v1::Commit::kEvidence:
      return DescribeBlock(
          *std::ranges::find(task.blocks(), record.id, &v1::Block::commit));
    case v1::Commit::kPrograms:
      return Plural(commit.programs().count(), "program");
    case v1::Commit::kStepResult:
      return DescribeEnding(step_of(commit.parents(0)));
    case v1::Commit::kInterruption:
      return step_of(commit.parents(1)).error();
    case v1::Commit::kAudit:
      return NameOf(commit.audit().verdict());
    case v1::Commit::kProposal:
      return Plural(task.proposal().findings_size(), "finding") +
             (task.has_proof() ? ", " + ProofMark(task) : "") +
             (commit.proposal().has_patch_error()
                  ? ", and its patch could not be made"
                  : "");
    case v1::Commit::kApproval:
      return "by " + commit.approval().approved_by();
    case v1::Commit::kRejection:
      return "by " + commit.rejection().rejected_by();
    case v1::Commit::kPublication:
      return "to " + task.destination().repo();
    case v1::Commit::kPublicationResult:
      return NameOf(commit.publication_result().outcome());
    case v1::Commit::kSeal:
      return NameOf(commit.seal().state());
    case v1::Commit::kErasure:
      return commit.erasure().blobs().empty()
                 ? "all blobs"
                 : Plural(commit.erasure().blobs_size(), "blob");
    default:
      return "";
  }
}

Exit LogBlocks(const Invocation& invocation, uint32_t limit) {
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  Json blocks = Json::array();
  std::string text;
  v1::ListEvidenceRequest request;
  do {
    request.set_page_size(limit - blocks.size());
    ASSIGN_OR_RETURN(const auto page,
                     connection->ledger().ListEvidence(request));
    for (const v1::LogEntry& entry : page.entries()) {
      ASSIGN_OR_RETURN(const Record record,
                       DecodeCommit(entry.commit(), entry.position()));
      ASSIGN_OR_RETURN(const v1::Block block,
                       ReadBlock(connection->ledger(), record));
      blocks.insert(blocks.begin(), ToFullJson(block));
      text.insert(0, FormatRow(block) + "\n");
    }
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty() && blocks.size() < limit);
  if (blocks.empty() && !invocation.json) Say("Nothing has been blocked.");
  if (!request.page_token().empty()) {
    Say("Raise --limit to see earlier blocks.");
  }
  return invocation.Show({{"blocks", blocks}}, text);
}

Exit LogTask(const Invocation& invocation, const std::string& id,
             bool with_content) {
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  ASSIGN_OR_RETURN(const std::string task_id,
                   ResolveTaskId(connection->ledger(), ToUtf8(id)));
  TaskReader task(connection->ledger(), task_id);
  RETURN_IF_ERROR(task.Refresh());
  ASSIGN_OR_RETURN(const v1::Task view, ViewTask(task));
  Json json = {{"task_id", task_id},
               {"commits", Json::array()},
               {"blobs", Json::object()}};
  std::string text;
  for (const Record& record : task.trail().records()) {
    const std::string kind = KindOf(record.commit);
    const Json commit = ToFullJson(record.commit);
    json["commits"].push_back({{"id", record.id},
                               {"position", record.position},
                               {"kind", kind},
                               {"time", commit["time"]},
                               {"author", commit["author"]},
                               {"parents", commit["parents"]},
                               {"body", commit[kind]}});
    absl::StrAppendFormat(&text, "%6d  %s  %s  %-18s  %s\n", record.position,
                          TimeOfDay(record.commit.time()),
                          record.id.substr(7, 12), kind,
                          OneLine(Summarize(record, task.trail(), view)));
    if (!with_content) continue;
    for (const v1::BlobRef& blob : BlobsOf(record.commit)) {
      if (json["blobs"].contains(blob.hash())) continue;
      ASSIGN_OR_RETURN(const std::string content, task.Blob(blob));
      json["blobs"][blob.hash()] = ToUtf8(content);
      absl::StrAppend(
          &text, "        ┌ ", blob.hash().substr(7, 12), "\n        │ ",
          absl::StrReplaceAll(content, {{"\n", "\n        │ "}}), "\n");
    }
  }
  return invocation.Show(json, text);
}

struct LogFlags : Flags {
  const std::string& id = Option("ID", "The task's id", {.may_be_empty = true});
  const bool& content =
      Switch("--content",
             "Also show each commit's blobs: prompts, commands and output",
             {.needs = "ID"});
  const uint32_t& limit =
      Option<uint32_t>("--limit N", "Show at most this many recent blocks",
                       {.by_default = "1000", .range = {{1, 100000}}});
};

Exit ShowLog(const Invocation& invocation, const LogFlags& flags) {
  return flags.id.empty() ? LogBlocks(invocation, flags.limit)
                          : LogTask(invocation, flags.id, flags.content);
}

}  // namespace

void AddLogCommand(Subcommand& program) {
  program.Add("log", "List blocked actions or, with an ID, a task's commits",
              ShowLog);
}

}  // namespace agentvault::cli
