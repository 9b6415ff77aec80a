#include "cli/task_text.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "cli/job_text.h"
#include "cli/timeline_text.h"
#include "lib/base/proto_json.h"
#include "lib/base/text.h"
#include "lib/record/approval.h"
#include "lib/record/commit.h"
#include "lib/record/ledger_api.h"
#include "lib/report/checks_text.h"
#include "lib/report/trials_text.h"
#include "lib/task/blocks.h"
#include "lib/task/budget.h"
#include "lib/task/proposal.h"

namespace agentvault::cli {
namespace {

// Why the result is incomplete, or "".
std::string DescribeIncomplete(const v1::Proposal& proposal) {
  if (proposal.incomplete().empty()) return "";
  std::string text = "INCOMPLETE. This does not count as passing:\n";
  for (const v1::Gap& gap : proposal.incomplete()) {
    absl::StrAppend(&text, "  ", NameOf(gap.reason()), ": ",
                    OneLine(gap.detail(), 2000), "\n");
  }
  return text + "\n";
}

std::string DescribeAudit(const v1::AuditReport& audit) {
  std::string text = absl::StrCat(
      "Audit (", audit.by_model() ? "rules and a model" : "rules only", "): ",
      audit.verdict() == v1::Audit::VERDICT_NO_CONCERNS
          ? "no concerns, which is not an approval"
          : absl::AsciiStrToUpper(NameOf(audit.verdict())),
      "\n");
  for (const v1::Concern& concern : audit.concerns()) {
    absl::StrAppendFormat(&text, "  %s  %s: %s\n", NameOf(concern.verdict()),
                          OneLine(concern.rule()),
                          OneLine(concern.message(), 500));
  }
  return text;
}

// The diff that would be published, and what a reader of it could miss.
std::string DescribePatch(const v1::Task& task) {
  const std::string& patch =
      task.has_tree_diff() ? task.tree_diff().text() : task.proposal().patch();
  if (patch.empty()) return "";
  std::string text = "\nPatch:\n" + Quote(patch);
  for (const v1::TreeDiff::File& file : task.tree_diff().files()) {
    if (!file.flags().empty()) {
      absl::StrAppend(&text, "NOTE ", OneLine(file.path()), ": ",
                      absl::StrJoin(file.flags(), ", "), "\n");
    }
  }
  return text;
}

std::string DescribeAttempts(const v1::Task& task, const v1::Step& step) {
  std::string text;
  for (const v1::Block& block : task.blocks()) {
    if (block.step() == step.number()) {
      absl::StrAppend(&text, "  ", DescribeBlock(block), DescribeRemedy(block),
                      "\n");
    }
  }
  for (const auto& [name, count] : step.result().dropped()) {
    absl::StrAppend(&text, "  and ", count, " more attempts at ", OneLine(name),
                    "\n");
  }
  return text;
}

// A job gets a line of its own only if it failed, or was blocked.
std::string DescribeSteps(const v1::Task& task) {
  std::string text;
  int last_job = -1;
  for (int i = 0; i < task.steps_size(); ++i) {
    const v1::Step& step = task.steps(i);
    if (step.has_job() && i > last_job) {
      last_job = i;
      while (last_job + 1 < task.steps_size() &&
             PurposeOfJobs(task.steps(last_job + 1)) == PurposeOfJobs(step)) {
        ++last_job;
      }
      text += DescribeJobs(task, i, last_job) + "\n";
    }
    const std::string attempts = DescribeAttempts(task, step);
    if (step.has_job() && attempts.empty() && !IsFailedJob(step)) continue;
    absl::StrAppend(
        &text, step.has_job() ? "  " : "", "Step ", step.number(), ": ",
        OneLine(step.title()), " (", DescribeEnding(step),
        RunsAgent(task, step) ? ", " + Plural(step.programs(), "program") : "",
        ")\n", attempts);
    if (!step.gap().empty())
      absl::StrAppend(&text, "  ", OneLine(step.gap()), "\n");
  }
  return text;
}

std::string DescribeTimeline(const v1::Task& task) {
  constexpr int kEventsShown = 20;
  if (task.timeline().empty()) return "";
  std::string text =
      absl::StrCat("\nLatest events (for all: agent-vault timeline ",
                   task.task_id().substr(0, 8), "):\n");
  for (int i = std::max(0, task.timeline_size() - kEventsShown);
       i < task.timeline_size(); ++i)
    absl::StrAppend(&text, DescribeEvent(task.timeline(i)), "\n");
  return text;
}

}  // namespace

std::string Quote(const std::string& text) {
  return absl::StrCat(
      "  ",
      absl::StrReplaceAll(absl::StripAsciiWhitespace(text), {{"\n", "\n  "}}),
      "\n");
}

bool RunsAgent(const v1::Task& task, const v1::Step& step) {
  return !task.agent().empty() && !step.tool().empty();
}

std::string DescribeState(const v1::Task& task) {
  return NameOf(task.state()) +
         (task.proposal().incomplete().empty() ? "" : " (incomplete)");
}

std::string DescribeBlock(const v1::Block& block) {
  std::string line = absl::StrCat(
      block.on_base() ? "Blocked, as in the repository's own checks, "
                      : "BLOCKED ",
      NameOf(block.class_()), ": tried to ", DescribeAttempt(block));
  if (block.count() > 1) absl::StrAppend(&line, " (", block.count(), " times)");
  if (!block.detail().empty() && block.detail() != kErased) {
    absl::StrAppend(&line, " [", OneLine(block.detail(), 600), "]");
  }
  return line;
}

std::string DescribeRemedy(const v1::Block& block) {
  if (block.remedy().empty() || block.remedy() == kErased) return "";
  return absl::StrCat(
      "\n    ",
      block.remedy().starts_with('{') ? "An egress rule" : "A command",
      " that would allow it: ", OneLine(block.remedy(), 600));
}

std::string DescribeEnding(const v1::Step& step) {
  if (step.outcome() == v1::OUTCOME_UNSPECIFIED) return "running";
  if (std::string run = DescribeCheckRun(step); !run.empty()) return run;
  if (step.outcome() == v1::OUTCOME_EXITED) {
    return step.exit_code() == 0 ? "ok"
                                 : absl::StrCat("exit ", step.exit_code());
  }
  return absl::StrReplaceAll(NameOf(step.outcome()), {{"_", " "}});
}

std::string DescribeMode(v1::Mode mode) {
  if (mode == v1::MODE_MOCK) return "mock mode: no model was used";
  if (mode == v1::MODE_OWN_AGENT) return "the chore runs its own agent";
  return mode == v1::MODE_SCRIPTED ? "scripted agent: no model was used" : "";
}

std::string DescribeApproval(const v1::Task& task) {
  const v1::Decision& decision = task.decision();
  const std::string id = task.task_id().substr(0, 8);
  const std::string detail = OneLine(task.publication().detail(), 1000);
  std::string text;
  if (!task.withheld().empty())
    text = "It cannot be published: " + OneLine(task.withheld(), 1000) + "\n";
  if (!task.superseded_by().empty())
    text = "Superseded by task " + OneLine(task.superseded_by()) + "\n";
  if (task.has_decision()) {
    absl::StrAppend(
        &text, decision.approved() ? "Approved by " : "Rejected by ",
        OneLine(decision.by()),
        decision.signed_by().empty()
            ? ""
            : ", signed by " + OneLine(decision.signed_by()),
        decision.note().empty() ? "" : ": " + OneLine(decision.note(), 4096),
        "\n");
  }
  switch (task.publication().outcome()) {
    case v1::PublicationResult::OUTCOME_PUBLISHED:
      text += "Published: " + detail + "\n";
      break;
    case v1::PublicationResult::OUTCOME_DUPLICATE:
      text +=
          "Not sent: that commit has its review already, at " + detail + "\n";
      break;
    case v1::PublicationResult::OUTCOME_STALE:
      text += "Not sent: " + detail + "\n";
      break;
    case v1::PublicationResult::OUTCOME_FAILED:
      absl::StrAppend(&text, "Publishing failed: ", detail, "\n");
      break;
    default:
      break;
  }
  if (task.state() == v1::TASK_STATE_AWAITING_APPROVAL) {
    text +=
        task.has_decision()
            ? "It is still approved. To retry: agent-vault approve " + id + "\n"
            : absl::StrCat("To publish it: agent-vault approve ", id,
                           task.audit().verdict() == v1::Audit::VERDICT_HOLD
                               ? " --override-hold\n"
                               : "\n");
  }
  return text.empty() ? "" : "\n" + text;
}

std::string DescribeResult(const v1::Task& task) {
  if (!task.error().empty())
    return DescribeProof(task) + "Error:\n" + Quote(task.error());
  return task.has_proposal() ? DescribeProposal(task) + DescribeApproval(task)
                             : DescribeProof(task);
}

std::string DescribeProposal(const v1::Task& task) {
  const v1::Proposal& proposal = task.proposal();
  std::string text = DescribeIncomplete(proposal) + DescribeProof(task) +
                     DescribeAudit(task.audit());
  if (!proposal.title().empty())
    text += "\nTitle:\n" + Quote(OneLine(proposal.title()));
  text += "\nSummary:\n" + Quote(proposal.summary());
  if (!proposal.findings().empty()) absl::StrAppend(&text, "\nFindings:\n");
  int number = 0;
  for (const v1::Finding& finding : proposal.findings()) {
    absl::StrAppendFormat(&text, "%3d. %-8s  %s:%d%s\n               %s\n%s",
                          ++number,
                          absl::AsciiStrToUpper(NameOf(finding.severity())),
                          OneLine(finding.path()), finding.line(),
                          finding.has_reproduction() ? "  REPRODUCED" : "",
                          OneLine(finding.message(), 2000),
                          DescribeTrials(finding, "               "));
  }
  const auto list = [&text](const char* heading, const auto& lines) {
    if (!lines.empty()) absl::StrAppend(&text, "\n", heading, ":\n");
    for (const std::string& line : lines)
      absl::StrAppend(&text, "  ", OneLine(line, 2000), "\n");
  };
  list("Examined", proposal.examined());
  list("Not examined", SkippedWithoutGap(proposal));
  list("Withheld", proposal.held_back());
  return text + DescribePatch(task);
}

std::string DescribeTask(const v1::Task& task) {
  std::string text;
  const auto row = [&text](const char* name, const std::string& value) {
    if (!value.empty()) {
      absl::StrAppendFormat(&text, "%-9s %s\n", name, OneLine(value));
    }
  };
  row("Task", task.task_id());
  row("Asked", task.task());
  row("State", DescribeState(task));
  row("Patch", ProofMark(task));
  row("Stopped", task.proposal().cut_short());
  row("Waiting", task.waiting());
  row("Chore", task.chore());
  row("Repo", task.destination().named());
  row("Commit", task.commit());
  row("Agent", task.agent().empty() ? DescribeMode(task.mode()) : task.agent());
  if (task.spent().tokens() > 0) {
    row("Spent",
        Plural(task.spent().tokens(), "token") + ", " +
            (task.cost_unknown() ? "cost unknown"
                                 : FormatCost(task.spent().cost_micros())));
  }
  row("Submitted", task.create_time() + " by " + task.submitter());
  if (!task.steps().empty()) text += "\n";
  text += DescribeSteps(task) + DescribeTimeline(task);
  if (!task.stdout().empty()) {
    absl::StrAppend(&text, "\nOutput:\n", Quote(Abridge(task.stdout(), 4000)));
  }
  if (!task.stderr().empty()) {
    absl::StrAppend(&text, "\nErrors:\n", Quote(Abridge(task.stderr(), 4000)));
  }
  if (const std::string result = DescribeResult(task); !result.empty()) {
    absl::StrAppend(&text, "\n", result);
  }
  return text;
}

std::string TimeOfDay(const std::string& timestamp) {
  return timestamp.substr(11, 8) + "Z";
}

absl::Status CheckPreview(const v1::Task& task,
                          const v1::PreviewResponse& preview) {
  v1::Blob text;
  ASSIGN_OR_RETURN(*text.mutable_salt(), DecodeBase64(preview.salt()));
  text.set_content(ToStoredJson(preview.outgoing()));
  if (BlobMatches(text, preview.change().content()) &&
      preview.change().base() == task.commit() &&
      preview.digest() ==
          HashId({ApprovalStatement(task.task_id(), preview.head(),
                                    preview.change())})) {
    return absl::OkStatus();
  }
  return absl::DataLossError(
      "the gateway's preview does not match the digest that it asks you to "
      "approve");
}

bool IsPreviewOf(const Trail& trail, const v1::PreviewResponse& preview) {
  v1::Change change = preview.change();
  change.clear_content();
  return trail.proposal() != nullptr && preview.head() == trail.head().id &&
         ToStoredJson(change) ==
             ToStoredJson(trail.proposal()->commit.proposal().change());
}

std::string DescribePreview(const v1::Task& task,
                            const v1::PreviewResponse& preview) {
  const v1::Outgoing& outgoing = preview.outgoing();
  const v1::Destination& to = task.destination();
  std::string text = DescribeIncomplete(task.proposal()) + DescribeProof(task) +
                     DescribeAudit(task.audit());
  for (const v1::Block& block : task.blocks())
    text += DescribeBlock(block) + "\n";
  if (outgoing.branch().empty()) {
    absl::StrAppend(&text, "\nA review of ", task.commit(), ", on ",
                    OneLine(to.named()), ":\n", Quote(outgoing.body()));
  } else {
    absl::StrAppend(&text, DescribePatch(task), "\nThe new branch ",
                    OneLine(outgoing.branch()), " of ", OneLine(to.repo()),
                    ",\nfrom ", task.commit(), " on ", OneLine(to.branch()),
                    ", with the tree ", OneLine(preview.change().tree()), ":\n",
                    Quote(CommitMessage(outgoing)));
  }
  for (const v1::LineComment& comment : outgoing.comments()) {
    absl::StrAppend(&text, "\nOn ", OneLine(comment.path()), ":",
                    comment.line(), ":\n", Quote(comment.body()));
  }
  return absl::StrCat(text, "\nDigest: ", preview.digest(), "\n");
}

}  // namespace agentvault::cli
