// What a task's checks show, worked out from the results that the executor
// signed.

#ifndef LIB_TASK_CHECKS_H_
#define LIB_TASK_CHECKS_H_

#include <functional>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "agentvault/v1/checks.pb.h"
#include "lib/task/task_reader.h"

namespace agentvault {

// Gives a blob of the task, or nothing if it is erased or may not be read.
using BlobSource = std::function<absl::StatusOr<std::optional<std::string>>(
    const v1::BlobRef&)>;

// Names, statuses and counts come from the commits alone. Commands, the names
// of tests and the causes of errors need the blobs.
absl::StatusOr<v1::CheckResults> ReadChecks(const Trail& trail,
                                            const BlobSource& blobs);
absl::StatusOr<v1::CheckResults> ReadChecks(TaskReader& task);

// The same, without reading every test's name again: the proposal's copy or,
// until there is one, only what needs no test report.
absl::StatusOr<v1::CheckResults> ReadRecordedChecks(TaskReader& task);

// The full length of one of a check's lists, such as "newly_failing".
uint64_t CountOf(const v1::Check& check, const std::string& list);

// Such as "timed out".
std::string InWords(v1::CheckStatus status);

}  // namespace agentvault

#endif  // LIB_TASK_CHECKS_H_
