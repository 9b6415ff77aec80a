// The jobs of a task: the steps that install its coding agent, build its
// environment and run its checks. These are pure functions of the trail.

#ifndef LIB_TASK_JOBS_H_
#define LIB_TASK_JOBS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lib/task/trail.h"

namespace agentvault {

// A view of the trail's current jobs, good until the trail changes.
class Jobs {
 public:
  explicit Jobs(const Trail& trail)
      : trail_(trail), steps_(trail.current_jobs()) {}

  // What must run before the agent's first step, or in a review before the
  // model's, and before the audit of a patch.
  std::optional<v1::Job> NextBeforeWork() const;
  std::optional<v1::Job> NextForPatch() const;

  // The latest plan of that tree, or null if there is none or it failed.
  const StepRecords* Plan(v1::Job::Tree tree) const;
  // The plan whose environment a step on that tree gets. It is the base's,
  // unless the patch asks for another and may have it.
  const StepRecords* PlanInForce(v1::Job::Tree tree) const;
  // The plan, fetch or install that keeps the tree from being checked, or null.
  const StepRecords* FailedSetup(v1::Job::Tree tree) const;
  // The step that prepared the agent's /repo, well or not, or null.
  const StepRecords* Preparation() const;
  // The runs of a check that came to their end. A failure is run once more.
  std::vector<const StepRecords*> Runs(v1::Job::Tree tree,
                                       uint32_t check) const;

 private:
  // Of those that came to their end, from the index `start` on.
  const StepRecords* Latest(v1::Job::Kind kind, v1::Job::Tree tree,
                            size_t start = 0) const;
  size_t AfterLastCutOff() const;
  bool HasGivenUp() const;
  std::optional<v1::Job> NextForEnvironment(v1::Job::Tree tree) const;
  std::optional<v1::Job> NextCheck(v1::Job::Tree tree) const;
  std::optional<v1::Job> NextForBothTrees() const;
  bool IsModelNext() const;

  const Trail& trail_;
  const std::vector<const StepRecords*> steps_;
};

// Such as "check test on the base".
std::string JobTitle(const Trail& trail, const StepRecords& step);

}  // namespace agentvault

#endif  // LIB_TASK_JOBS_H_
