#ifndef SERVICES_EXECUTOR_RECORD_BASE_BLOCKS_H_
#define SERVICES_EXECUTOR_RECORD_BASE_BLOCKS_H_

#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "lib/task/task_reader.h"

namespace agentvault::executor {

// The attempts that a task's checks or observations made on its base. They are
// the repository's own habits, and say nothing about the agent or its patch.
class BaseBlocks {
 public:
  // As they apply to that step. For one that checks or observes the base,
  // every attempt is one.
  static absl::StatusOr<BaseBlocks> For(TaskReader& task,
                                        const StepRecords& step,
                                        const v1::StepStart& start);

  bool Contains(const v1::Evidence& evidence, absl::string_view target) const;

 private:
  bool contains_all_ = false;
  std::set<std::string> keys_;
};

// Equal for two attempts of one kind on one target.
std::string AttemptKey(const v1::Evidence& evidence, absl::string_view target);

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_RECORD_BASE_BLOCKS_H_
