#include "services/executor/warden/disk_use.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <memory>
#include <string_view>

namespace agentvault::warden {
namespace {

// Each level holds a descriptor and a buffer.
constexpr int kMaxDepth = 256;

// Every name is looked up from its own directory. A whole path would cost a
// step for each level, and on fuse-overlayfs a round trip to its daemon.
void AddTree(int parent, const char* name, int depth, bool unlock,
             DiskUse& use) {
  struct stat status;
  if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) != 0) {
    use.is_complete = false;
    return;
  }
  const uint64_t bytes = status.st_blocks * 512;
  if (!S_ISDIR(status.st_mode)) {
    use.bytes += bytes / std::max<nlink_t>(status.st_nlink, 1);
    return;
  }
  use.bytes += bytes;
  constexpr mode_t kReadable = S_IRUSR | S_IXUSR;
  if (unlock && (status.st_mode & kReadable) != kReadable)
    fchmodat(parent, name, status.st_mode | kReadable, 0);
  const int directory =
      depth < kMaxDepth
          ? openat(parent, name, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
          : -1;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(
      directory < 0 ? nullptr : fdopendir(directory), closedir);
  if (!listing) use.is_complete = false;
  while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) {
    const std::string_view child = entry->d_name;
    if (child != "." && child != "..")
      AddTree(directory, entry->d_name, depth + 1, unlock, use);
  }
}

}  // namespace

DiskUse MeasureTree(const std::string& root, bool unlock) {
  DiskUse use;
  AddTree(AT_FDCWD, root.c_str(), 0, unlock, use);
  return use;
}

}  // namespace agentvault::warden
