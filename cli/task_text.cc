#include "cli/task_text.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "lib/base/proto_json.h"
#include "lib/base/text.h"
#include "lib/provenance/blocks.h"

namespace agentvault::cli {
namespace {

// Indented, so that no line of it can pass for one of ours.
std::string Quote(const std::string& text) {
  return absl::StrCat(
      "  ",
      absl::StrReplaceAll(absl::StripAsciiWhitespace(text), {{"\n", "\n  "}}),
      "\n");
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

}  // namespace

std::string DescribeBlock(const v1::Block& block) {
  std::string line = absl::StrCat("BLOCKED ", NameOf(block.class_()),
                                  ": tried to ", DescribeAttempt(block));
  if (block.count() > 1) absl::StrAppend(&line, " (", block.count(), " times)");
  if (!block.detail().empty()) {
    absl::StrAppend(&line, " [", OneLine(block.detail(), 600), "]");
  }
  return line;
}

std::string DescribeRemedy(const v1::Block& block) {
  return block.remedy().empty() ? ""
                                : "\n    An egress rule that would allow it: " +
                                      OneLine(block.remedy(), 600);
}

std::string DescribeEnding(const v1::Step& step) {
  if (step.outcome() == v1::OUTCOME_UNSPECIFIED) return "running";
  if (step.outcome() == v1::OUTCOME_EXITED) {
    return step.exit_code() == 0 ? "ok"
                                 : absl::StrCat("exit ", step.exit_code());
  }
  return absl::StrReplaceAll(NameOf(step.outcome()), {{"_", " "}});
}

std::string DescribeMode(v1::Mode mode) {
  if (mode == v1::MODE_MOCK) return "mock mode: no model was used";
  if (mode == v1::MODE_OWN_AGENT) return "the chore runs an agent of its own";
  return mode == v1::MODE_SCRIPTED ? "scripted agent: no model was used" : "";
}

std::string DescribeResult(const v1::Task& task) {
  if (!task.error().empty()) return "Error:\n" + Quote(task.error());
  if (!task.has_proposal()) return "";
  const v1::Proposal& proposal = task.proposal();
  std::string text =
      DescribeAudit(task.audit()) + "\nSummary:\n" + Quote(proposal.summary());
  if (!proposal.findings().empty()) absl::StrAppend(&text, "\nFindings:\n");
  for (const v1::Finding& finding : proposal.findings()) {
    absl::StrAppendFormat(&text, "  %-8s  %s:%d\n            %s\n",
                          absl::AsciiStrToUpper(NameOf(finding.severity())),
                          OneLine(finding.path()), finding.line(),
                          OneLine(finding.message(), 2000));
  }
  if (!proposal.skipped().empty()) absl::StrAppend(&text, "\nNot examined:\n");
  for (const std::string& skipped : proposal.skipped()) {
    absl::StrAppend(&text, "  ", OneLine(skipped), "\n");
  }
  if (!proposal.patch().empty()) {
    absl::StrAppend(&text, "\nPatch:\n", Quote(proposal.patch()));
  }
  return text;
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
  row("State", NameOf(task.state()));
  row("Waiting", task.waiting());
  row("Chore", task.chore());
  row("Agent", DescribeMode(task.mode()));
  row("Submitted", task.create_time() + " by " + task.submitter());
  if (!task.steps().empty()) text += "\n";
  for (const v1::Step& step : task.steps()) {
    absl::StrAppend(&text, "Step ", step.number(), ": ", OneLine(step.title()),
                    " (", DescribeEnding(step), ")\n");
    for (const v1::Block& block : task.blocks()) {
      if (block.step() == step.number()) {
        absl::StrAppend(&text, "  ", DescribeBlock(block),
                        DescribeRemedy(block), "\n");
      }
    }
    for (const auto& [name, count] : step.result().dropped()) {
      absl::StrAppend(&text, "  and ", count, " more attempts of ",
                      OneLine(name), "\n");
    }
  }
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

}  // namespace agentvault::cli
