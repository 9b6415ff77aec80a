// What a task's coding agent did, as lines in order of time.

#ifndef LIB_TASK_TIMELINE_H_
#define LIB_TASK_TIMELINE_H_

#include <string>

#include "absl/status/statusor.h"
#include "agentvault/v1/agents.pb.h"
#include "agentvault/v1/gateway.pb.h"
#include "lib/task/task_reader.h"
#include "lib/task/trail.h"

namespace agentvault {

// See ListEvents in gateway.proto.
absl::StatusOr<v1::ListEventsResponse> ReadEvents(
    TaskReader& task, const v1::ListEventsRequest& request);

// Gives the view about the last 50.
absl::Status AddTimeline(TaskReader& task, v1::Task& view);

// If the step's record of programs breaks off, a sentence that says where.
// Otherwise "".
std::string DescribeGap(const Trail& trail, const StepRecords& step);

}  // namespace agentvault

#endif  // LIB_TASK_TIMELINE_H_
