#ifndef SERVICES_EXECUTOR_SANDBOX_ENVIRONMENTS_H_
#define SERVICES_EXECUTOR_SANDBOX_ENVIRONMENTS_H_

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace agentvault::executor {

// The environments that this executor has, by name. Each is a volume of its
// back end. It is a cache: any may be lost, and is then built again.
// Thread-safe.
class Environments {
 public:
  // The volume of a whole environment. It is kept until the task is released.
  std::optional<std::string> Use(const std::string& name,
                                 const std::string& task_id);

  // What a plan asked for, until the task's fetch and install have used it.
  void KeepRecipe(const std::string& name, const std::string& task_id,
                  std::string recipe);
  std::optional<std::string> Recipe(const std::string& name,
                                    const std::string& task_id) const;

  // A new, empty volume, in place of any that the task was building.
  // ResourceExhausted while another task is building this environment.
  absl::StatusOr<std::string> BeginBuild(const std::string& name,
                                         const std::string& repo,
                                         const std::string& task_id);
  // The volume that BeginBuild gave.
  std::optional<std::string> Unfinished(const std::string& name,
                                        const std::string& task_id) const;
  // Makes it whole, and keeps it as Use does. No sandbox may have it any more.
  absl::Status FinishBuild(const std::string& task_id);
  void AbandonBuild(const std::string& task_id);

  // Abandons the task's build, and lets its environments be evicted.
  void Release(const std::string& task_id);
  std::vector<std::string> tasks() const;

 private:
  struct Task {
    std::map<std::string, std::string> recipes;
    std::string building;
    std::string volume;
  };

  mutable std::mutex mutex_;
  std::map<std::string, std::string> volumes_;
  std::map<std::string, Task> tasks_;
};

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_SANDBOX_ENVIRONMENTS_H_
