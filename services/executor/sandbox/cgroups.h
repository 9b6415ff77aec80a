// Limits for bubblewrap, which sets none of its own.

#ifndef SERVICES_EXECUTOR_SANDBOX_CGROUPS_H_
#define SERVICES_EXECUTOR_SANDBOX_CGROUPS_H_

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agentvault/v1/record.pb.h"
#include "lib/base/files.h"

namespace agentvault::executor {

// Directories by controller. Under cgroup v2 there is one, named "".
using CgroupPaths = std::map<std::string, Path>;

// One sandbox's cgroup. Destroying it kills what is left in it, and removes it.
class Cgroup {
 public:
  explicit Cgroup(CgroupPaths paths) : paths_(std::move(paths)) {}
  Cgroup(const Cgroup&) = delete;
  Cgroup& operator=(const Cgroup&) = delete;
  ~Cgroup();

  const CgroupPaths& paths() const { return paths_; }

 private:
  CgroupPaths paths_;
};

// Where this executor may make cgroups. Thread-safe.
class CgroupTree {
 public:
  // Uses `delegated`, a v2 directory, if it is given; else whatever this user
  // may write under /sys/fs/cgroup, which is often nothing. Removes the cgroups
  // that are left from an earlier run with this `prefix`.
  static absl::StatusOr<CgroupTree> Find(const Path& delegated,
                                         const std::string& prefix);

  // Of "memory", "swap", "cpu" and "pids".
  const std::vector<std::string>& unenforced() const { return unenforced_; }

  absl::StatusOr<std::unique_ptr<Cgroup>> Make(const std::string& name,
                                               const v1::Limits& limits) const;

 private:
  CgroupTree() = default;
  absl::StatusOr<std::unique_ptr<Cgroup>> MakeEmpty(
      const std::string& name) const;

  CgroupPaths parents_;
  std::string prefix_;
  std::vector<std::string> unenforced_;
};

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_SANDBOX_CGROUPS_H_
