#ifndef LIB_TASK_PROPOSAL_H_
#define LIB_TASK_PROPOSAL_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agentvault/v1/chore.pb.h"
#include "lib/task/task_reader.h"

namespace agentvault {

// The patch's step prints a line for each file that the patch lacks. A line
// that starts with this is only noted. No file's name can, once OneLine has had
// it.
inline constexpr const char* kNoGapMark = "\t";

// Marks the proposal incomplete, once for each `detail`.
void AddGap(v1::Gap::Reason reason, const std::string& detail,
            v1::Proposal& proposal);

// What is `skipped` with good reason, and so makes no gap.
std::vector<std::string> SkippedWithoutGap(const v1::Proposal& proposal);

// The planner's finish, with a gap for each file that the executor found the
// patch to lack. It has no patch, and is empty if the task has no proposal.
absl::StatusOr<v1::Proposal> ReadProposal(TaskReader& task);

}  // namespace agentvault

#endif  // LIB_TASK_PROPOSAL_H_
