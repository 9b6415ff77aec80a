#ifndef SERVICES_EXECUTOR_SANDBOX_ENVIRONMENTS_H_
#define SERVICES_EXECUTOR_SANDBOX_ENVIRONMENTS_H_

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "lib/base/files.h"
#include "services/executor/sandbox/environment_volumes.h"

namespace agentvault::executor {

// The environments that this executor has, by name. Each is a volume of its
// back end. It is a cache: any may be lost, and is then built again.
// Thread-safe.
//
// A file lists the whole ones, the least recently used first:
//
//   {"instance": "0a1b2c3d4e5f", "environments": [{"name": "sha256:...",
//    "volume": UUID, "repo": URL, "image": DIGEST, "bytes": 1024}]}
//
// A volume is listed only once it is built, and is removed only once it is no
// longer listed. So after a crash, whatever is not listed is a leftover.
class Environments {
 public:
  // What an environment was built for.
  struct Origin {
    // Or, for a coding agent, the name of its pin.
    std::string repo;
    std::string image_digest;
  };
  enum class Removal : uint8_t { kEvicted, kRepoRemoved, kOldImage, kLost };

  // `volumes` must outlive it. An index that cannot be read counts as empty.
  Environments(EnvironmentVolumes& volumes, Path index, uint64_t most_bytes);
  // Abandons every build.
  ~Environments();

  // The volume of a whole environment. It is kept until the task is released.
  std::optional<std::string> Use(const std::string& name,
                                 const std::string& task_id);
  // The same without asking the back end, which checks when a sandbox starts.
  std::optional<std::string> UseUnchecked(const std::string& name,
                                          const std::string& task_id);

  // What a plan asked for, until the task's fetch and install have used it.
  void KeepRecipe(const std::string& name, const std::string& task_id,
                  std::string recipe);
  std::optional<std::string> Recipe(const std::string& name,
                                    const std::string& task_id) const;

  // A new, empty volume, in place of any that the task was building.
  // ResourceExhausted while another task is building this environment.
  absl::StatusOr<std::string> BeginBuild(const std::string& name, Origin origin,
                                         const std::string& task_id);
  // The volume that BeginBuild gave.
  std::optional<std::string> Unfinished(const std::string& name,
                                        const std::string& task_id) const;
  // Makes it whole, and keeps it as Use does. No sandbox may have it any more.
  // `bytes` is the warden's measure. An error names the setting to change.
  absl::Status FinishBuild(const std::string& task_id, uint64_t bytes);
  void AbandonBuild(const std::string& task_id);

  // Abandons the task's build, and lets its environments be evicted.
  void Release(const std::string& task_id);
  std::vector<std::string> tasks() const;

  // These two spare the environments that tasks hold, and leave the volumes to
  // Sweep. `why` is called with no lock held, and gives nothing for one to
  // keep.
  void Forget(const std::function<std::optional<Removal>(const Origin&)>& why);
  void EvictOldest();

  // Evicts down to the limit, and removes every volume that is not wanted. It
  // can take long, but does nothing unless something has changed. One thread at
  // a time, once the back end has connected.
  absl::Status Sweep();

  void ReportMetrics() const;

 private:
  struct Entry {
    std::string name;
    std::string volume;
    Origin origin;
    uint64_t bytes = 0;
  };
  struct Task {
    std::map<std::string, std::string> recipes;
    std::set<std::string> held;
    std::optional<Entry> building;
  };

  void Load();
  // All of these need the lock.
  absl::Status Save();
  void Abandon(Task& task);
  bool IsHeld(const Entry& entry) const;
  bool IsWanted(const std::string& volume) const;
  uint64_t TotalBytes() const;
  void Drop(const std::string& volume, Removal why);
  bool DropOldest();

  absl::Status RemoveUnwanted();

  EnvironmentVolumes& volumes_;
  const Path index_;
  const uint64_t most_bytes_;

  mutable std::mutex mutex_;
  // The least recently used comes first.
  std::vector<Entry> entries_;
  std::map<std::string, Task> tasks_;
  bool is_saved_ = true;
  bool may_have_leftovers_ = true;
  bool has_built_ = false;
};

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_SANDBOX_ENVIRONMENTS_H_
