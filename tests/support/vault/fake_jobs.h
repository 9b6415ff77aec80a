// What an executor that runs nothing answers for jobs.

#ifndef TESTS_SUPPORT_VAULT_FAKE_JOBS_H_
#define TESTS_SUPPORT_VAULT_FAKE_JOBS_H_

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "agentvault/v1/checks.pb.h"
#include "lib/task/task_reader.h"

namespace agentvault::testing {

struct CheckRun {
  v1::CheckStatus status = v1::CHECK_STATUS_PASSED;
  std::vector<std::string> passed = {};
  std::vector<std::string> failed = {};
  std::vector<std::string> skipped = {};
  std::string output = {};
};

CheckRun Passes(std::vector<std::string> passed = {});
CheckRun Fails(std::vector<std::string> failed = {},
               std::vector<std::string> passed = {});

struct FakeJobs {
  // Fills in the result in `draft`. `tree` is the job's.
  void Answer(TaskReader& task, const StepRecords& step,
              const std::string& tree, Draft& draft);

  // Every check's runs on each tree, in turn, and then the last one for ever.
  std::deque<CheckRun> base = {Passes()};
  std::deque<CheckRun> patched = {Passes()};
  std::deque<CheckRun> without_fix = {Fails()};

  // The settings' checks are added to it.
  v1::SetupPlan plan;
  // For every plan's result on that tree, such as its `environment`.
  v1::JobResult base_plan;
  v1::JobResult patched_plan;
  // Jobs of these kinds fail, and print this as the cause.
  std::map<v1::Job::Kind, std::string> failures;
};

}  // namespace agentvault::testing

#endif  // TESTS_SUPPORT_VAULT_FAKE_JOBS_H_
