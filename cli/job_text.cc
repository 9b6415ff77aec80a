#include "cli/job_text.h"

#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/base/text.h"
#include "lib/report/checks_text.h"

namespace agentvault::cli {

std::string PurposeOfJobs(const v1::Step& step) {
  if (!step.has_job()) return "";
  if (step.job().tree() == v1::Job::TREE_AGENT) return "set up the agent";
  return step.job().tree() == v1::Job::TREE_BASE ? "set up the base"
                                                 : "check the patch";
}

bool IsFailedJob(const v1::Step& step) {
  return step.has_job() && step.outcome() != v1::OUTCOME_UNSPECIFIED &&
         !step.result().has_job();
}

std::string DescribeCheckRun(const v1::Step& step) {
  const v1::JobResult& result = step.result().job();
  if (result.status() == v1::CHECK_STATUS_UNSPECIFIED) return "";
  return DescribeRun(result.status(), result.tests()) +
         (result.reused_task().empty()
              ? ""
              : ", reused from task " +
                    OneLine(result.reused_task().substr(0, 8)));
}

std::string DescribeJobs(const v1::Task& task, int first, int last) {
  std::map<uint32_t, std::string> latest;
  for (int i = first; i <= last; ++i) {
    const v1::Job& job = task.steps(i).job();
    const v1::CheckStatus status = task.steps(i).result().job().status();
    if (status != v1::CHECK_STATUS_UNSPECIFIED &&
        job.tree() != v1::Job::TREE_WITHOUT_FIX &&
        std::cmp_less(job.check() - 1, task.checks_size())) {
      latest[job.check()] = absl::StrCat(
          OneLine(task.checks(static_cast<int>(job.check() - 1)).name(), 64),
          " ", DescribeRun(status, {}));
    }
  }
  std::string results = absl::StrJoin(
      latest, ", ",
      [](std::string* out, const auto& entry) { out->append(entry.second); });
  if (task.steps(last).outcome() == v1::OUTCOME_UNSPECIFIED)
    results = "running: " + OneLine(task.steps(last).title());
  return absl::StrCat(
      first == last ? "Step " : absl::StrCat("Steps ", first + 1, "-"),
      last + 1, ": ", PurposeOfJobs(task.steps(first)),
      results.empty() ? "" : " (" + results + ")");
}

}  // namespace agentvault::cli
