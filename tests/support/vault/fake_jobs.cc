#include "tests/support/vault/fake_jobs.h"

#include <utility>

#include "tests/support/must.h"

namespace agentvault::testing {
namespace {

void AnswerCheck(std::deque<CheckRun>& runs, Draft& draft) {
  const CheckRun run = runs.front();
  if (runs.size() > 1) runs.pop_front();
  v1::TestReport report;
  report.mutable_passed()->Assign(run.passed.begin(), run.passed.end());
  report.mutable_failed()->Assign(run.failed.begin(), run.failed.end());
  report.mutable_skipped()->Assign(run.skipped.begin(), run.skipped.end());
  v1::StepResult& result = *draft.commit().mutable_step_result();
  result.set_exit_code(run.status == v1::CHECK_STATUS_PASSED ? 0 : 1);
  if (run.status == v1::CHECK_STATUS_TIMED_OUT)
    result.set_outcome(v1::OUTCOME_TIMED_OUT);
  *result.mutable_stderr()->mutable_kept() = draft.AddBlob(run.output);
  v1::JobResult& job = *result.mutable_job();
  job.set_status(run.status);
  job.mutable_tests()->set_passed(run.passed.size());
  job.mutable_tests()->set_failed(run.failed.size());
  job.mutable_tests()->set_skipped(run.skipped.size());
  *job.mutable_report() = draft.AddBlob(ToStoredJson(report));
}

v1::SetupPlan WithSettings(v1::SetupPlan plan, TaskReader& task) {
  const auto settings = Must(task.BlobAs<v1::RepoSettings>(
      task.trail().submission().source().settings()));
  if (!settings.test().empty()) {
    v1::CheckCommand& test = *plan.add_checks();
    test.set_name("test");
    test.set_command(settings.test());
    test.set_runs_tests(true);
  }
  plan.mutable_checks()->MergeFrom(settings.checks());
  return plan;
}

}  // namespace

CheckRun Passes(std::vector<std::string> passed) {
  return {v1::CHECK_STATUS_PASSED, std::move(passed)};
}

CheckRun Fails(std::vector<std::string> failed,
               std::vector<std::string> passed) {
  return {v1::CHECK_STATUS_FAILED, std::move(passed), std::move(failed)};
}

void FakeJobs::Answer(TaskReader& task, const StepRecords& step,
                      const std::string& tree, Draft& draft) {
  const v1::Job& job = step.job();
  v1::StepResult& result = *draft.commit().mutable_step_result();
  if (const auto failure = failures.find(job.kind());
      failure != failures.end()) {
    result.set_exit_code(1);
    *result.mutable_stdout()->mutable_kept() = draft.AddBlob(failure->second);
    return;
  }
  const bool is_base = job.tree() == v1::Job::TREE_BASE;
  v1::JobResult& done = *result.mutable_job();
  if (job.kind() == v1::Job::KIND_PLAN) {
    done = is_base ? base_plan : patched_plan;
    const v1::SetupPlan whole = WithSettings(plan, task);
    *done.mutable_report() = draft.AddBlob(ToStoredJson(whole));
    for (int i = 0; is_base && i < whole.checks_size(); ++i) {
      v1::JobResult::PlannedCheck& planned = *done.add_checks();
      planned.set_name(whole.checks(i).name());
      planned.set_runs_tests(whole.checks(i).runs_tests());
    }
  } else if (job.kind() == v1::Job::KIND_INSTALL) {
    done.set_environment_ready(true);
  } else if (job.kind() == v1::Job::KIND_CHECK) {
    std::deque<CheckRun>& of_patch =
        job.tree() == v1::Job::TREE_PATCHED ? patched : without_fix;
    AnswerCheck(is_base ? base : of_patch, draft);
  }
  done.set_tree(tree);
}

}  // namespace agentvault::testing
