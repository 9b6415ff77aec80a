#include "services/planner/agent/proposal.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/catalog/catalog.h"
#include "services/planner/agent/diff_parts.h"

namespace agentvault::planner {
namespace {

void AddParagraph(std::string& text, absl::string_view more) {
  if (!more.empty()) absl::StrAppend(&text, text.empty() ? "" : "\n\n", more);
}

void Merge(const v1::Proposal& more, v1::Proposal& proposal) {
  AddParagraph(*proposal.mutable_summary(), more.summary());
  proposal.mutable_findings()->MergeFrom(more.findings());
  proposal.mutable_keys()->MergeFrom(more.keys());
  proposal.mutable_notes()->MergeFrom(more.notes());
  if (!more.title().empty()) proposal.set_title(more.title());
  for (const std::string& skipped : more.skipped()) {
    if (std::ranges::count(proposal.skipped(), skipped) == 0)
      proposal.add_skipped(skipped);
  }
}

// A forge refuses a whole review for one comment outside the diff.
void MoveStrayFindings(const Diff& diff, v1::Proposal& proposal) {
  std::string strays;
  for (v1::Finding& finding : std::exchange(*proposal.mutable_findings(), {})) {
    if (diff.Find(finding.path(), finding.line()).line != nullptr) {
      *proposal.add_findings() = std::move(finding);
    } else {
      absl::StrAppend(&strays, "\n- ", finding.path(), ":", finding.line(),
                      " (", NameOf(finding.severity()),
                      "): ", finding.message());
    }
  }
  if (!strays.empty()) {
    AddParagraph(*proposal.mutable_summary(),
                 "Outside the lines that changed:" + strays);
  }
}

absl::Status AddToolReports(const History& history, v1::Proposal& proposal) {
  // A call that was made twice counts once.
  std::map<std::pair<std::string, std::string>, const Turn*> latest;
  for (const Turn& turn : history.turns) {
    const v1::Tool* tool = FindTool(history.chore, turn.decision.tool);
    if (tool != nullptr && tool->reports() && turn.succeeded) {
      latest[{tool->name(), turn.decision.content}] = &turn;
    }
  }
  for (const auto& [call, turn] : latest) {
    const auto report = ParseJsonAs<v1::Proposal>(turn->output);
    RETURN_IF_ERROR(Annotate(report.status(), "the report of " + call.first));
    Merge(*report, proposal);
  }
  for (const v1::PlannedStep& step : history.chore.steps()) {
    if (FindTool(history.chore, step.tool())->reports() &&
        std::ranges::none_of(latest, [&](const auto& row) {
          return row.first.first == step.tool();
        })) {
      proposal.add_skipped("The standard step '" + step.title() +
                           "' was not completed.");
    }
  }
  return absl::OkStatus();
}

}  // namespace

Decision Conclude(const History& history, const v1::Proposal& proposal,
                  const std::string& last_words) {
  v1::Proposal whole;
  whole.set_cut_short(proposal.cut_short());
  if (!whole.cut_short().empty())
    whole.set_summary("Stopped early: " + whole.cut_short() + ".");
  for (const v1::Proposal& part : history.parts) Merge(part, whole);
  Merge(proposal, whole);
  if (history.diff) MoveStrayFindings(*history.diff, whole);
  if (const absl::Status added = AddToolReports(history, whole); !added.ok()) {
    return {v1::Move::kGiveUp, std::string(added.message())};
  }
  AddParagraph(*whole.mutable_summary(), last_words);
  whole.mutable_skipped()->MergeFrom(history.settings.not_fetched());
  if (history.prompt_was_cut) {
    whole.add_skipped(
        "The model's server cut the prompt short. Set "
        "AGENT_VAULT_LLM_CONTEXT_TOKENS to its real context size.");
  }
  auto& findings = *whole.mutable_findings();
  std::stable_sort(findings.pointer_begin(), findings.pointer_end(),
                   [](const v1::Finding* a, const v1::Finding* b) {
                     return std::tuple(b->severity(), a->path(), a->line()) <
                            std::tuple(a->severity(), b->path(), b->line());
                   });
  return {v1::Move::kFinish, ToStoredJson(whole)};
}

Decision CutShort(const History& history, const std::string& why) {
  v1::Proposal proposal;
  proposal.set_cut_short(why);
  proposal.add_skipped(
      history.diff
          ? "The model did not finish the diff from " +
                DiffPart::Of(*history.diff, history.part_start, 0).first_path +
                " on."
          : "Whatever the task had left to do.");
  return Conclude(history, proposal);
}

}  // namespace agentvault::planner
