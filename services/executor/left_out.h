// Finds the files that a task wrote and that its patch cannot hold: those that
// Git ignores, and those in a submodule.

#ifndef SERVICES_EXECUTOR_LEFT_OUT_H_
#define SERVICES_EXECUTOR_LEFT_OUT_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "lib/task/task_reader.h"

namespace agentvault::executor {

// For the patch's script, once all is added to the index. $1 is the base, and
// the other arguments are from PathsWritten. It lists them on standard error.
std::string ListLeftOutScript();

// The files that the task's calls edited, moved or wrote out, as far as their
// arguments show. Such a file is the agent's work wherever it lies.
absl::StatusOr<std::vector<std::string>> PathsWritten(TaskReader& task);

// A line for each file of that listing.
std::string DescribeLeftOut(absl::string_view errors);

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_LEFT_OUT_H_
