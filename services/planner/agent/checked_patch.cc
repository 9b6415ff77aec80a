#include "services/planner/agent/checked_patch.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "lib/base/status.h"
#include "lib/task/checks.h"
#include "lib/task/jobs.h"

namespace agentvault::planner {

absl::StatusOr<CheckedPatch> CheckedPatch::Read(TaskReader& task) {
  CheckedPatch checked;
  ASSIGN_OR_RETURN(checked.results, ReadChecks(task));
  const Jobs jobs(task.trail());
  const StepRecords* plan = jobs.Plan(v1::Job::TREE_BASE);
  if (plan == nullptr) return checked;
  if (const StepRecords* patched = jobs.Plan(v1::Job::TREE_PATCHED))
    checked.has_tests_and_fix = patched->job_result().has_tests_and_fix();
  uint32_t number = 0;
  for (const auto& check : plan->job_result().checks()) {
    if (check.runs_tests()) checked.test_checks.insert(check.name());
    const auto runs = jobs.Runs(v1::Job::TREE_BASE, ++number);
    if (runs.empty() || runs.back()->job_result().tests().failed() == 0)
      continue;
    ASSIGN_OR_RETURN(
        const auto report,
        task.BlobAs<v1::TestReport>(runs.back()->job_result().report()));
    checked.failed_on_base.insert(report.failed().begin(),
                                  report.failed().end());
  }
  return checked;
}

bool HasNewFailures(const v1::Check& check) {
  const bool passed = check.base() == v1::CHECK_STATUS_PASSED;
  if (passed && check.patched() == v1::CHECK_STATUS_FAILED) return true;
  return (passed || check.base() == v1::CHECK_STATUS_FAILED) &&
         CountOf(check, "newly_failing") > 0;
}

bool HasTurned(const v1::Check& check) {
  if (check.base() == v1::CHECK_STATUS_PASSED) return false;
  return check.patched() == v1::CHECK_STATUS_PASSED ||
         (check.patched_tests().passed() > 0 &&
          check.base_tests().failed() >
              CountOf(check, "still_failing") + CountOf(check, "flaky"));
}

std::string ListTests(const v1::Check& check, const std::string& list,
                      int most) {
  const auto* field = v1::Check::descriptor()->FindFieldByName(list);
  const auto* fields = v1::Check::GetReflection();
  const int shown = std::min(most, fields->FieldSize(check, field));
  std::string text;
  for (int i = 0; i < shown; ++i) {
    absl::StrAppend(&text, i > 0 ? ", " : "",
                    fields->GetRepeatedString(check, field, i));
  }
  const uint64_t count = CountOf(check, list);
  if (std::cmp_greater(count, shown))
    absl::StrAppend(&text, " and ", count - shown, " more");
  return text;
}

}  // namespace agentvault::planner
