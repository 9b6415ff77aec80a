// Turns what a job's sandbox printed into what the executor signs.

#ifndef SERVICES_EXECUTOR_JOB_REPORTS_H_
#define SERVICES_EXECUTOR_JOB_REPORTS_H_

#include <cstdint>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "agentvault/v1/checks.pb.h"
#include "agentvault/v1/chore.pb.h"
#include "lib/task/task_reader.h"
#include "services/executor/record/step_recorder.h"

namespace agentvault::executor {

// The most that a job may print on standard output. A plan has lock files in
// it.
inline constexpr uint64_t kMaxJobReportBytes = uint64_t{48} << 20;

bool ExitedWithZero(const Transcript& transcript);

// Each takes the report out of the transcript.
absl::StatusOr<v1::SetupPlan> TakePlan(Transcript& transcript);
// Sets the products' `job` and `report`, unless the check was cut off.
void TakeTestReport(Transcript& transcript, StepProducts& products);

// True if only fixed steps can have made the task's patch. A manifest that a
// model wrote is a way out, since the names in it reach the package index.
bool PatchIsByFixedSteps(const Trail& trail, const v1::Chore& chore);

// The `chosen_recipe` of each report that a fixed step gave.
absl::StatusOr<std::set<std::string>> ChosenRecipes(TaskReader& task,
                                                    const v1::Chore& chore);

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_JOB_REPORTS_H_
