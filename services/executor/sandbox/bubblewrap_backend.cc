#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/str_split.h"
#include "lib/base/files.h"
#include "lib/base/status.h"
#include "lib/base/subprocess.h"
#include "lib/base/unique_fd.h"
#include "lib/crypto/crypto.h"
#include "lib/crypto/tree_digest.h"
#include "services/executor/sandbox/backend.h"
#include "services/executor/sandbox/cgroups.h"
#include "services/executor/warden/layout.h"

namespace agentvault::executor {
namespace {

// An unpacked image, for bubblewrap. Hashing it takes too long to do for each
// step, so it is hashed again only when the kernel reports a change in it.
// Thread-safe.
class ImageDirectory {
 public:
  explicit ImageDirectory(Path root) : root_(std::move(root)) {}

  absl::StatusOr<std::string> Digest() {
    const std::scoped_lock lock(mutex_);
    pollfd changed = {changes_.get(), POLLIN, 0};
    if (changes_.valid() && poll(&changed, 1, 0) == 0) return digest_;
    changes_.Reset();
    if (!Exists(root_)) {
      return Precondition("there is no image at ", root_.string(),
                          "; run scripts/build or agent-vault-image");
    }
    UniqueFd watcher(inotify_init1(IN_CLOEXEC));
    bool watching = true;
    ASSIGN_OR_RETURN(digest_, TreeDigest(root_, [&](const Path& directory) {
                       watching &= inotify_add_watch(
                                       watcher.get(), directory.c_str(),
                                       IN_MODIFY | IN_ATTRIB | IN_CLOSE_WRITE |
                                           IN_CREATE | IN_DELETE | IN_MOVE |
                                           IN_MOVE_SELF | IN_DELETE_SELF) >= 0;
                     }));
    // Out of watches, it is hashed every time.
    if (watching) changes_ = std::move(watcher);
    return digest_;
  }

 private:
  const Path root_;
  std::mutex mutex_;
  UniqueFd changes_;
  std::string digest_;
};

// Root's sandbox would otherwise be root to the host's files and /proc.
constexpr uid_t kNobody = 65534;

class BubblewrapSandbox : public Sandbox {
 public:
  BubblewrapSandbox(std::vector<UniqueFd> volume_locks,
                    std::unique_ptr<Cgroup> cgroup, Subprocess process,
                    UniqueFd stream, UniqueFd errors)
      : volume_locks_(std::move(volume_locks)),
        cgroup_(std::move(cgroup)),
        process_(std::move(process)),
        stream_(std::move(stream)),
        errors_(std::move(errors)) {}

  // The warden exits at the end of its input, and bubblewrap then reaps it.
  ~BubblewrapSandbox() override {
    stream_.Reset();
    process_.Wait(Millis(2000));
  }

  int socket() const override { return stream_.get(); }
  std::string Unwrap(std::string bytes) override { return bytes; }
  std::string ErrorOutput() override {
    lseek(errors_.get(), 0, SEEK_SET);
    return ReadAll(errors_.get(), "", 65536).value_or("");
  }

 private:
  // First, so that they are let go once nothing runs.
  std::vector<UniqueFd> volume_locks_;
  std::unique_ptr<Cgroup> cgroup_;
  Subprocess process_;
  UniqueFd stream_;
  UniqueFd errors_;
};

std::vector<std::string> Arguments(const Path& image, const Path& workspace,
                                   const std::vector<std::string>& installed,
                                   const SandboxSpec& spec,
                                   const Cgroup& cgroup) {
  std::vector<std::string> all;
  const auto add = [&all](std::initializer_list<std::string> more) {
    all.insert(all.end(), more);
  };
  const auto add_tmpfs = [&add](const char* path, const char* mode,
                                uint64_t mib) {
    add({"--perms", mode, "--size", absl::StrCat(mib << 20), "--tmpfs", path});
  };
  const std::string id = absl::StrCat(warden::kAgentId);
  add({"bwrap", "--unshare-all", "--unshare-user", "--as-pid-1", "--uid", id,
       "--gid", id, "--cap-drop", "ALL", "--hostname", warden::kHostname});
  add({"--ro-bind", image, "/", "--proc", "/proc", "--dev", "/dev"});
  add_tmpfs("/dev/shm", "1777", warden::kShmMib);
  add({"--remount-ro", "/dev"});
  add_tmpfs("/tmp", "1777", spec.limits.tmp_mib());
  add_tmpfs(warden::kInput, "755", warden::kInputMib);
  for (const char* volume : warden::kVolumes) {
    add({"--bind", workspace / Path(volume).filename(), volume});
  }
  all.insert(all.end(), installed.begin(), installed.end());
  // As Docker shows a container its own cgroup.
  add({"--tmpfs", "/sys"});
  for (const auto& [controller, path] : cgroup.paths()) {
    add({"--ro-bind", path, "/sys/fs/cgroup/" + controller});
  }
  add({"--remount-ro", "/sys", "--chdir", warden::kRepo, "--clearenv"});
  const std::string from_image =
      ReadFile(image / "opt/agent-vault/environment").value_or("");
  std::vector<std::string> environment =
      absl::StrSplit(from_image, '\n', absl::SkipEmpty());
  environment.insert(environment.end(), warden::kEnvironment.begin(),
                     warden::kEnvironment.end());
  for (const std::string& entry : environment) {
    const std::pair<std::string, std::string> variable =
        absl::StrSplit(entry, absl::MaxSplits('=', 1));
    add({"--setenv", variable.first, variable.second});
  }
  add({warden::kWardenPath});
  return all;
}

class BubblewrapBackend : public Backend {
 public:
  BubblewrapBackend(const Settings& settings, std::string instance)
      : images_(settings.cache / "images"),
        workspaces_(settings.cache / "workspaces"),
        environments_(settings.cache / "environments"),
        delegated_cgroup_(settings.cgroup),
        instance_(std::move(instance)) {}

  std::string name() const override { return "bubblewrap"; }
  std::string instance() const override { return instance_; }

  absl::StatusOr<HostFacts> Connect() override {
    if (!Run({.arguments = {"bwrap", "--version"}}).ok()) {
      return Precondition("bubblewrap is not installed; install its package");
    }
    RETURN_IF_ERROR(MakeDirectories(workspaces_, 0755));
    ASSIGN_OR_RETURN(const std::vector<Path> existing,
                     ListDirectory(workspaces_));
    for (const Path& path : existing) {
      if (path.filename().string().starts_with(instance_)) {
        RETURN_IF_ERROR(RemoveTree(path));
      }
    }
    cgroups_ =
        CgroupTree::Find(delegated_cgroup_, "agent-vault-" + instance_ + "-");
    RETURN_IF_ERROR(cgroups_.status());
    cpu_set_t cores;
    return HostFacts{cgroups_->unenforced(), workspaces_,
                     sched_getaffinity(0, sizeof cores, &cores) == 0
                         ? static_cast<unsigned>(CPU_COUNT(&cores))
                         : std::thread::hardware_concurrency()};
  }

  absl::StatusOr<std::string> ImageDigest(const std::string& image) override {
    std::unique_lock lock(mutex_);
    ImageDirectory& directory =
        directories_.try_emplace(image, images_ / image).first->second;
    lock.unlock();
    return directory.Digest();
  }

  absl::StatusOr<std::unique_ptr<Sandbox>> Start(
      const SandboxSpec& spec, const std::string& workspace) override {
    const Path directory = PathOf(workspace);
    RETURN_IF_ERROR(MakeOwnDirectory(directory, 0700));
    for (const char* volume : warden::kVolumes) {
      RETURN_IF_ERROR(
          MakeOwnDirectory(directory / Path(volume).filename(), 0755));
    }
    std::vector<UniqueFd> locks;
    std::vector<std::string> binds;
    for (const auto& [volume, path, is_writable] : InstalledVolumesOf(spec)) {
      if (!locks.emplace_back(Lock(volume, LOCK_SH)).valid())
        return EnvironmentIsGone();
      RETURN_IF_ERROR(CheckEnvironment(volume));
      binds.insert(binds.end(), {is_writable ? "--bind" : "--ro-bind",
                                 FilesOf(volume), path});
    }
    ASSIGN_OR_RETURN(auto cgroup, cgroups_->Make(NewUuid(), spec.limits));
    std::array<int, 2> ends;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
      return SystemError("socketpair");
    }
    UniqueFd ours(ends[0]);
    const UniqueFd theirs(ends[1]);
    UniqueFd errors(memfd_create("errors", MFD_CLOEXEC));
    Command command{.arguments = Arguments(images_ / spec.image, directory,
                                           binds, spec, *cgroup),
                    .input = theirs.get(),
                    .output = theirs.get(),
                    .error = errors.get()};
    for (const auto& [controller, path] : cgroup->paths()) {
      command.cgroups.push_back(path / "cgroup.procs");
    }
    if (geteuid() == 0) command.user = kNobody;
    ASSIGN_OR_RETURN(Subprocess process, Subprocess::Start(command));
    return std::make_unique<BubblewrapSandbox>(
        std::move(locks), std::move(cgroup), std::move(process),
        std::move(ours), std::move(errors));
  }

  absl::Status RemoveWorkspace(const std::string& workspace) override {
    return RemoveTree(PathOf(workspace));
  }

  absl::Status MakeEnvironment(const std::string& volume) override {
    RETURN_IF_ERROR(MakeDirectories(environments_, 0755));
    RETURN_IF_ERROR(MakeOwnDirectory(FolderOf(volume), 0700));
    return MakeOwnDirectory(FilesOf(volume), 0755);
  }

  absl::Status CheckEnvironment(const std::string& volume) override {
    return Exists(FilesOf(volume)) ? absl::OkStatus() : EnvironmentIsGone();
  }

  absl::StatusOr<std::set<std::string>> ListEnvironments() override {
    ASSIGN_OR_RETURN(const std::vector<Path> folders,
                     ListDirectory(environments_));
    std::set<std::string> volumes;
    for (const Path& folder : folders) {
      const std::string name = folder.filename();
      if (name.starts_with(instance_ + "-"))
        volumes.insert(name.substr(instance_.size() + 1));
    }
    return volumes;
  }

  // A process in there could put a link in place of a directory meanwhile.
  absl::Status RemoveEnvironment(const std::string& volume) override {
    const UniqueFd lock = Lock(volume, LOCK_EX);
    if (!lock.valid() && Exists(FolderOf(volume)))
      return absl::AbortedError("a sandbox still has the environment");
    return RemoveTree(FolderOf(volume));
  }

 private:
  // No sandbox sees this one, so none can open the files to the host's users.
  Path FolderOf(const std::string& volume) const {
    return environments_ / absl::StrCat(instance_, "-", volume);
  }
  Path FilesOf(const std::string& volume) const {
    return FolderOf(volume) / "env";
  }

  // Not valid if the volume is gone, or another lock is in the way.
  UniqueFd Lock(const std::string& volume, int kind) const {
    UniqueFd folder(
        open(FolderOf(volume).c_str(), O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (flock(folder.get(), kind | LOCK_NB) != 0) folder.Reset();
    return folder;
  }

  Path PathOf(const std::string& workspace) const {
    return workspaces_ / absl::StrCat(instance_, "-", workspace);
  }

  static absl::Status MakeOwnDirectory(const Path& path, mode_t mode) {
    if (Exists(path)) return absl::OkStatus();
    RETURN_IF_ERROR(MakeDirectories(path, mode));
    if (geteuid() == 0 && lchown(path.c_str(), kNobody, kNobody) != 0) {
      return SystemError(path.string());
    }
    return absl::OkStatus();
  }

  const Path images_;
  const Path workspaces_;
  const Path environments_;
  const Path delegated_cgroup_;
  const std::string instance_;
  absl::StatusOr<CgroupTree> cgroups_;
  std::mutex mutex_;
  std::map<std::string, ImageDirectory> directories_;
};

}  // namespace

std::unique_ptr<Backend> NewBubblewrapBackend(const Settings& settings,
                                              const std::string& instance) {
  return std::make_unique<BubblewrapBackend>(settings, instance);
}

}  // namespace agentvault::executor
