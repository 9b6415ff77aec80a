#include "cli/audit/verdict_text.h"

#include <algorithm>
#include <cstdint>
#include <ranges>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "cli/task_text.h"
#include "lib/audit/blob_checker.h"
#include "lib/base/proto_json.h"
#include "lib/base/text.h"
#include "lib/record/commit.h"
#include "lib/report/checks_text.h"
#include "lib/task/blocks.h"
#include "lib/task/jobs.h"
#include "lib/task/task_view.h"
#include "lib/task/timeline.h"

namespace agentvault::cli {
namespace {

std::string DescribeStep(const StepRecords& step, const Trail& trail,
                         LogReader& log) {
  const std::string number =
      absl::StrCat("Step ", step.intent->commit.step_intent().number(), ": ");
  if (step.makes_patch()) return number + kPatchStepTitle;
  const bool is_blocked =
      std::ranges::any_of(step.evidence, IsNewBlock, &Record::commit);
  std::string mark = is_blocked ? "BLOCKED — " : "";
  if (!is_blocked && !step.evidence.empty()) mark = "blocked as on the base — ";
  if (step.outcome() == v1::OUTCOME_INTERRUPTED) mark += "INTERRUPTED — ";
  if (step.outcome() == v1::OUTCOME_UNSPECIFIED) mark += "NO RESULT YET — ";
  if (step.is_job()) {
    const v1::CheckStatus status = step.job_result().status();
    return absl::StrCat(number, mark, JobTitle(trail, step),
                        status == v1::CHECK_STATUS_UNSPECIFIED
                            ? ""
                            : ": " + DescribeRun(status, {}));
  }
  const v1::ToolCall& call = step.cause->commit.move().call();
  const auto title =
      FetchBlob(log, trail.first().commit.task(),
                trail.is_exec() ? trail.submission().task() : call.title());
  const std::string gap = DescribeGap(trail, step);
  return absl::StrCat(
      number, mark,
      OneLine(title.value_or(std::nullopt)
                  .value_or(trail.is_exec() ? "exec" : call.tool()),
              100),
      trail.RunsAgent(step) ? ", with " + Plural(step.programs, "program") : "",
      gap.empty() ? "" : ". ", gap);
}

std::string DescribeTrail(const Trail& trail, LogReader& log) {
  std::string text;
  const auto row = [&text](const std::string& what, const Record& record) {
    absl::StrAppend(&text, "  - ", what, " (signed ",
                    TimeOfDay(record.commit.time()), ") ✓\n");
  };
  v1::Mode mode = v1::MODE_UNSPECIFIED;
  for (const Record& record : trail.records()) {
    const v1::Commit& commit = record.commit;
    if (commit.has_move()) mode = commit.move().mode();
    if (commit.move().has_plan()) row("Plan", record);
    if (commit.move().has_rework())
      row("Sent back, as its checks failed", record);
    if (commit.has_restart()) row("Restarted from its base", record);
    if (commit.has_audit()) {
      row("Audit: " + absl::StrReplaceAll(NameOf(commit.audit().verdict()),
                                          {{"_", " "}}),
          record);
    }
    if (commit.has_proposal()) row("Proposal", record);
    if (commit.has_approval()) {
      row("Approved by " + DescribeApprover(commit.approval()), record);
    }
    if (commit.has_rejection()) {
      row("Rejected by " + OneLine(commit.rejection().rejected_by(), 80),
          record);
    }
    if (commit.has_publication()) row("Intent to publish", record);
    if (commit.has_publication_result()) {
      row("Publication: " + NameOf(commit.publication_result().outcome()),
          record);
    }
    if (commit.has_seal()) {
      row("Sealed: " + NameOf(commit.seal().state()), record);
    }
    if (commit.has_erasure()) {
      const std::string& admin = commit.erasure().erased_by();
      row("Content erased by " +
              (admin.empty() ? "the retention rule" : OneLine(admin, 80)),
          record);
    }
    if (const StepRecords* step = trail.FindStep(record.id)) {
      row(DescribeStep(*step, trail, log),
          step->result != nullptr ? *step->result : record);
    }
  }
  if (trail.proposal() != nullptr &&
      trail.proposal()->commit.proposal().has_change()) {
    absl::StrAppend(&text, "Receipt hash: ", trail.ReceiptHash(), "\n");
  }
  if (trail.seal() == nullptr) {
    text +=
        "The task is open: it has no seal yet, so more commits may follow or "
        "may have been left out.\n";
  }
  if (const std::string label = DescribeMode(mode); !label.empty()) {
    absl::StrAppend(&text, "Note: ", label, ".\n");
  }
  return text;
}

std::string DescribeRange(const v1::Verdict& verdict) {
  std::string text;
  if (verdict.commits() > 0) {
    absl::StrAppend(&text, "Positions ", verdict.range().start(), " to ",
                    verdict.range().end() - 1, ", signed from ",
                    verdict.time().from(), " to ", verdict.time().until(),
                    ".\n");
  }
  if (verdict.open_tasks() > 0) {
    absl::StrAppend(&text, "Still open, with no seal: ",
                    Plural(verdict.open_tasks(), "task"), ".\n");
  }
  return text;
}

std::string ListAbsent(
    const char* heading, uint64_t count,
    const google::protobuf::RepeatedPtrField<v1::AbsentBlob>& blobs) {
  constexpr size_t kMostShown = 10;
  if (count == 0) return "";
  std::string text = absl::StrCat(heading, ": ", Plural(count, "blob"), ".\n");
  for (const v1::AbsentBlob& blob : blobs | std::views::take(kMostShown)) {
    absl::StrAppend(&text, "  ", OneLine(blob.hash(), 80), ", referenced at ",
                    blob.position(),
                    blob.has_erased_at()
                        ? absl::StrCat(", erased at ", blob.erased_at())
                        : "",
                    "\n");
  }
  if (count > kMostShown) {
    absl::StrAppend(&text, "  and ", count - kMostShown,
                    " more; --json lists up to 1,000\n");
  }
  return text;
}

}  // namespace

std::string DescribeApprover(const v1::Approval& approval) {
  return OneLine(approval.approved_by(), 80) +
         (approval.has_signature()
              ? ", signed by " + OneLine(approval.signature().name(), 80)
              : ", attested by the gateway");
}

std::string DescribeFailure(const v1::Fault& fault) {
  std::string text = "✗ Verification failed: " +
                     absl::StrReplaceAll(NameOf(fault.kind()), {{"_", " "}});
  if (fault.has_position()) {
    absl::StrAppend(&text, " at position ", fault.position());
  }
  if (!fault.commit().empty()) {
    absl::StrAppend(&text, ", commit ", fault.commit());
  }
  return absl::StrCat(text, "\n  ", OneLine(fault.reason(), 1000), "\n");
}

std::string DescribeVerdict(const v1::Verdict& verdict, const Trail& trail,
                            LogReader& log) {
  if (!verdict.ok()) return DescribeFailure(verdict.fault());
  const bool of_task = !verdict.task_id().empty();
  std::string text = absl::StrCat(
      of_task ? "✓ DAG" : "✓ Ledger", verdict.quick() ? " hashes" : "",
      " verified. ", Plural(verdict.commits(), "commit"),
      verdict.quick() ? ""
                      : absl::StrCat(", ", verdict.evidence(), " evidence"),
      ".\n");
  text += of_task ? DescribeTrail(trail, log) : DescribeRange(verdict);
  if (verdict.consistent_with() > 0) {
    absl::StrAppend(&text, "Consistent with the earlier checkpoint of ",
                    Plural(verdict.consistent_with(), "commit"), ".\n");
  }
  for (const v1::Cosignature& cosignature : verdict.cosignatures()) {
    absl::StrAppend(&text, "Cosigned by ", cosignature.witness(), " at ",
                    cosignature.time(), ", with ",
                    Plural(cosignature.size(), "commit"), ".\n");
  }
  text += ListAbsent("Erased, as recorded in the ledger",
                     verdict.blobs_erased(), verdict.erased());
  text += ListAbsent("Withheld", verdict.blobs_withheld(), verdict.withheld());
  for (const std::string& caveat : verdict.caveats()) {
    absl::StrAppend(&text, "Note: ", OneLine(caveat, 1000), "\n");
  }
  return text;
}

}  // namespace agentvault::cli
