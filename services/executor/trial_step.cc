#include "services/executor/trial_step.h"

#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/task/checks.h"
#include "lib/task/jobs.h"
#include "services/executor/warden/layout.h"

namespace agentvault::executor {

absl::Status PrepareTrial(StepFrame& frame, StepCommand& command) {
  TaskReader& task = frame.task;
  const v1::Source& source = task.trail().submission().source();
  if (source.merge_base().empty())
    return Invalid("a trial needs a repository with a base and a head");
  const v1::Job::Tree tree = command.trial_tree;
  frame.start.set_trial_commit(tree == v1::Job::TREE_BASE ? source.merge_base()
                                                          : source.commit());
  const Jobs jobs(task.trail());
  const StepRecords* plan = jobs.Plan(v1::Job::TREE_BASE);
  if (plan == nullptr) return absl::OkStatus();
  ASSIGN_OR_RETURN(command.files[warden::kPlanFile],
                   task.Blob(plan->job_result().report()));
  ASSIGN_OR_RETURN(const v1::CheckResults checks, ReadChecks(task));
  command.files[warden::kChecksFile] = ToStoredJson(checks);
  if (jobs.FailedSetup(tree) != nullptr) return absl::OkStatus();
  return frame.UseEnvironment(
      jobs.PlanInForce(tree)->job_result().environment());
}

}  // namespace agentvault::executor
