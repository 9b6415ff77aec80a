#include "cli/fail_on.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "lib/base/proto_json.h"
#include "lib/base/text.h"
#include "lib/catalog/request.h"
#include "lib/report/checks_text.h"

namespace agentvault::cli {

absl::StatusOr<FailOn> FailOn::For(const std::string& severity,
                                   const v1::SubmitRequest& request,
                                   bool has_context) {
  const bool is_guessed = request.chore().empty() && request.agent().empty();
  FailOn rule{
      .must_examine = is_guessed || has_context || !request.base().empty(),
      .must_review = is_guessed && HasChange(request)};
  if (!severity.empty()) {
    ASSIGN_OR_RETURN(rule.severity, ParseEnum<v1::Finding::Severity>(
                                        absl::AsciiStrToLower(severity)));
  }
  return rule;
}

std::string FailOn::Reason(const v1::Task& task) const {
  const v1::Proposal& proposal = task.proposal();
  if (!proposal.cut_short().empty())
    return "the task stopped early: " + OneLine(proposal.cut_short(), 500);
  if (const auto broken = std::ranges::find_if(task.checks(), Regresses);
      task.has_proof() && broken != task.checks().end()) {
    return "the check '" + OneLine(broken->name(), 64) +
           "' is worse with the patch than on the base";
  }
  if (severity == v1::Finding::SEVERITY_UNSPECIFIED || !task.has_proposal())
    return "";
  if (task.has_proof() && !task.proof().proved() &&
      (!task.checks().empty() || !task.setup_error().empty())) {
    return "the checks do not prove the patch";
  }
  if (std::ranges::any_of(proposal.findings(), [&](const v1::Finding& finding) {
        return finding.severity() >= severity;
      })) {
    return "a finding's severity is " + NameOf(severity) + " or higher";
  }
  if (!proposal.incomplete().empty())
    return "the result is incomplete and may be missing a finding";
  const std::string chore = OneLine(task.chore());
  if (proposal.examined().empty() &&
      (must_examine || !task.merge_base().empty())) {
    return absl::StrCat(
        "the chore '", chore,
        "' examined nothing for vulnerabilities; try --chore review");
  }
  if (must_review && task.chore() != "review" && task.merge_base().empty()) {
    return absl::StrCat(
        "the chore '", chore,
        "' did not review the change; add --chore review, or --chore ", chore,
        " if you meant that");
  }
  return "";
}

bool FailOn::Passes(const v1::Task& task) const {
  return (task.state() == v1::TASK_STATE_DONE ||
          task.state() == v1::TASK_STATE_AWAITING_APPROVAL) &&
         task.audit().verdict() != v1::Audit::VERDICT_HOLD &&
         Reason(task).empty();
}

}  // namespace agentvault::cli
