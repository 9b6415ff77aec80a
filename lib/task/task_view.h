#ifndef LIB_TASK_TASK_VIEW_H_
#define LIB_TASK_TASK_VIEW_H_

#include <string>

#include "absl/status/statusor.h"
#include "agentvault/v1/gateway.pb.h"
#include "lib/task/task_reader.h"

namespace agentvault {

// A task as the API shows it, without the output of an `exec`.
absl::StatusOr<v1::Task> ViewTask(TaskReader& task);

// Adds that output.
absl::Status AddExecOutput(TaskReader& task, v1::Task& view);

// Leaves what a row of a list needs.
void MakeBrief(v1::Task& view);

// Cuts each of its lists of tests to that many. `counts` has their full
// lengths.
void KeepTestNames(int most, v1::Check& check);

inline constexpr const char* kPatchStepTitle = "make the patch";

// Its title from the planner or, for `exec`, its command.
absl::StatusOr<std::string> StepTitle(TaskReader& task,
                                      const StepRecords& step);

}  // namespace agentvault

#endif  // LIB_TASK_TASK_VIEW_H_
