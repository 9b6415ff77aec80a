#include "services/executor/sandbox/cgroups.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "lib/base/status.h"
#include "lib/base/time.h"
#include "lib/base/unique_fd.h"

namespace agentvault::executor {
namespace {

constexpr const char* kRoot = "/sys/fs/cgroup";

struct Control {
  const char* limit;
  const char* controller;
  const char* file;
  std::string value;
};

std::vector<Control> Controls(bool unified, const v1::Limits& limits) {
  const std::string memory = absl::StrCat(limits.memory_mib() << 20);
  // Of each period of 100,000 microseconds.
  const std::string quota = absl::StrCat(limits.cpu_millis() * 100);
  const std::string pids = absl::StrCat(limits.pids());
  if (unified) {
    return {{"memory", "", "memory.max", memory},
            {"swap", "", "memory.swap.max", "0"},
            {"cpu", "", "cpu.max", quota + " 100000"},
            {"pids", "", "pids.max", pids}};
  }
  return {{"memory", "memory", "memory.limit_in_bytes", memory},
          {"swap", "memory", "memory.memsw.limit_in_bytes", memory},
          {"cpu", "cpu", "cpu.cfs_quota_us", quota},
          {"pids", "pids", "pids.max", pids}};
}

absl::Status Set(const Path& file, const std::string& value) {
  const UniqueFd control(open(file.c_str(), O_WRONLY | O_CLOEXEC));
  if (!control.valid()) return SystemError(file.string());
  return Annotate(WriteAll(control.get(), value), file.string());
}

// If bubblewrap is killed as it starts, its child waits for it for ever.
void RemoveCgroup(const Path& path) {
  for (int tries = 0; rmdir(path.c_str()) != 0 && errno == EBUSY && tries < 500;
       ++tries) {
    const std::string members = ReadFile(path / "cgroup.procs").value_or("");
    for (const absl::string_view line : absl::StrSplit(members, '\n')) {
      if (pid_t pid = 0; absl::SimpleAtoi(line, &pid) && pid > 0)
        kill(pid, SIGKILL);
    }
    std::this_thread::sleep_for(Millis(10));
  }
}

CgroupPaths FindParents(const Path& delegated) {
  const Path root = delegated.empty() ? kRoot : delegated;
  if (Exists(root / "cgroup.subtree_control")) {
    if (access(root.c_str(), W_OK) != 0) return {};
    for (const char* controller : {"+memory", "+cpu", "+pids"}) {
      Set(root / "cgroup.subtree_control", controller).IgnoreError();
    }
    return {{"", root}};
  }
  CgroupPaths parents;
  for (const char* controller : {"memory", "cpu", "cpuacct", "pids"}) {
    if (access((root / controller / "tasks").c_str(), W_OK) == 0) {
      parents[controller] = root / controller;
    }
  }
  return parents;
}

}  // namespace

Cgroup::~Cgroup() {
  for (const auto& [controller, path] : paths_) RemoveCgroup(path);
}

absl::StatusOr<CgroupTree> CgroupTree::Find(const Path& delegated,
                                            const std::string& prefix) {
  CgroupTree tree;
  tree.prefix_ = prefix;
  tree.parents_ = FindParents(delegated);
  if (!delegated.empty() && tree.parents_.empty()) {
    return Precondition("AGENT_VAULT_CGROUP: ", delegated.string(),
                        " is not a cgroup that this user can write to");
  }
  for (const auto& [controller, parent] : tree.parents_) {
    ASSIGN_OR_RETURN(const std::vector<Path> children, ListDirectory(parent));
    for (const Path& child : children) {
      if (absl::StartsWith(child.filename().string(), prefix)) {
        RemoveCgroup(child);
      }
    }
  }
  ASSIGN_OR_RETURN(const auto trial, tree.MakeEmpty("trial"));
  for (const Control& control : Controls(tree.parents_.contains(""), {})) {
    const auto place = trial->paths().find(control.controller);
    if (place == trial->paths().end() ||
        !Exists(place->second / control.file)) {
      tree.unenforced_.emplace_back(control.limit);
    }
  }
  return tree;
}

absl::StatusOr<std::unique_ptr<Cgroup>> CgroupTree::MakeEmpty(
    const std::string& name) const {
  CgroupPaths paths;
  for (const auto& [controller, parent] : parents_) {
    paths[controller] = parent / (prefix_ + name);
  }
  auto cgroup = std::make_unique<Cgroup>(paths);
  // Open to all, since the warden reads its counters.
  for (const auto& [controller, path] : paths) {
    RETURN_IF_ERROR(MakeDirectories(path, 0755));
  }
  return cgroup;
}

absl::StatusOr<std::unique_ptr<Cgroup>> CgroupTree::Make(
    const std::string& name, const v1::Limits& limits) const {
  ASSIGN_OR_RETURN(auto cgroup, MakeEmpty(name));
  for (const Control& control : Controls(parents_.contains(""), limits)) {
    if (std::ranges::count(unenforced_, control.limit) > 0) continue;
    RETURN_IF_ERROR(Set(cgroup->paths().at(control.controller) / control.file,
                        control.value));
  }
  return cgroup;
}

}  // namespace agentvault::executor
