#include "services/planner/agent/reports.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "lib/base/proto_json.h"
#include "lib/base/text.h"
#include "lib/catalog/catalog.h"
#include "lib/task/proposal.h"

namespace agentvault::planner {
namespace {

using Lines = google::protobuf::RepeatedPtrField<std::string>;

void AddNew(const Lines& more, Lines& lines) {
  for (const std::string& line : more) {
    if (std::ranges::count(lines, line) == 0) lines.Add(std::string(line));
  }
}

bool IsSameCall(const Decision& a, const Decision& b) {
  return a.CallKey() == b.CallKey();
}

bool HasReport(const v1::Chore& chore, const Action& action) {
  const v1::Tool* tool = FindTool(chore, action.decision.tool);
  return tool != nullptr && tool->reports() && action.succeeded;
}

// Where the result is a patch, a report is about the files as they were, so the
// latest counts. Elsewhere, an edit must not make a finding go away.
std::vector<const Action*> ActionsThatCount(const History& history) {
  std::vector<const Action*> actions;
  for (const Action& action : history.actions) {
    if (!HasReport(history.chore, action) ||
        (!action.fixed && RepeatsFixedReport(history, action.decision)))
      continue;
    std::erase_if(actions, [&](const Action* earlier) {
      return !earlier->fixed &&
             IsSameCall(earlier->decision, action.decision) &&
             (history.chore.proposes_patch() ||
              earlier->report == action.report);
    });
    actions.push_back(&action);
  }
  return actions;
}

bool IsEditedAfterRepair(const History& history) {
  bool is_edited = false;
  for (const Action& action : std::views::reverse(history.actions)) {
    const std::string& name = action.decision.tool;
    if (std::ranges::count(history.chore.repair_tools(), name) == 0) continue;
    if (HasReport(history.chore, action)) return is_edited;
    is_edited |=
        action.succeeded && !FindTool(history.chore, name)->read_only();
  }
  return false;
}

}  // namespace

void AddParagraph(absl::string_view more, v1::Proposal& proposal) {
  std::string& text = *proposal.mutable_summary();
  if (!more.empty()) absl::StrAppend(&text, text.empty() ? "" : "\n\n", more);
}

void Merge(const v1::Proposal& more, v1::Proposal& proposal) {
  AddParagraph(more.summary(), proposal);
  std::set<std::string> known;
  for (const v1::Finding& finding : proposal.findings())
    known.insert(finding.SerializeAsString());
  for (const v1::Finding& finding : more.findings()) {
    if (!known.contains(finding.SerializeAsString()))
      *proposal.add_findings() = finding;
  }
  proposal.mutable_keys()->MergeFrom(more.keys());
  proposal.mutable_notes()->MergeFrom(more.notes());
  if (!more.title().empty()) proposal.set_title(more.title());
  for (const v1::Gap& gap : more.incomplete())
    AddGap(gap.reason(), gap.detail(), proposal);
  AddNew(more.skipped(), *proposal.mutable_skipped());
  AddNew(more.examined(), *proposal.mutable_examined());
  AddNew(more.held_back(), *proposal.mutable_held_back());
}

bool RepeatsFixedReport(const History& history, const Decision& call) {
  return std::ranges::any_of(history.actions, [&](const Action& action) {
    return action.fixed && HasReport(history.chore, action) &&
           IsSameCall(action.decision, call);
  });
}

bool NeedsRepair(const History& history) {
  return std::ranges::any_of(history.actions, [&](const Action& action) {
    if (!action.fixed || !HasReport(history.chore, action)) return false;
    const auto report = ParseJsonAs<v1::Proposal>(action.report);
    return report.ok() && !report->needs_repair().empty();
  });
}

v1::Proposal GatherReports(const History& history) {
  v1::Proposal whole;
  const std::vector<const Action*> actions = ActionsThatCount(history);
  for (const Action* action : actions) {
    const std::string& tool = action->decision.tool;
    auto report = ParseJsonAs<v1::Proposal>(action->report);
    if (!report.ok()) {
      AddGap(v1::Gap::REASON_STEP_FAILED,
             absl::StrCat("The report of ", tool, " cannot be read: ",
                          OneLine(report.status().message()), "."),
             whole);
      continue;
    }
    // A user's own tool need not say what it examined.
    if (report->examined().empty() && report->incomplete().empty() &&
        std::ranges::count(ShippedCatalog().tools(), tool, &v1::Tool::name) ==
            0) {
      report->add_examined("The tool " + tool + " ran, and gave its report.");
    }
    for (v1::Finding& finding : *report->mutable_findings()) {
      finding.clear_reproduction();
      finding.clear_suggestion();
    }
    // The report with the title is about the patch, which is what is read
    // first.
    if (!report->title().empty() && whole.title().empty())
      report->mutable_summary()->swap(*whole.mutable_summary());
    Merge(*report, whole);
  }
  history.behaviour.AddTo(whole);
  if (IsEditedAfterRepair(history)) {
    AddGap(v1::Gap::REASON_STEP_FAILED,
           "The model changed files after its repair was last tested.", whole);
  }
  for (const v1::PlannedStep& step : history.chore.steps()) {
    const Decision call = {v1::Move::kCall, step.arguments(), step.tool()};
    if (FindTool(history.chore, step.tool())->reports() &&
        std::ranges::none_of(actions, [&](const Action* action) {
          return action->fixed == (step.fixed() || step.fetch()) &&
                 IsSameCall(action->decision, call);
        })) {
      AddGap(v1::Gap::REASON_STEP_FAILED,
             "The standard step '" + step.title() + "' was not completed.",
             whole);
    }
  }
  return whole;
}

}  // namespace agentvault::planner
