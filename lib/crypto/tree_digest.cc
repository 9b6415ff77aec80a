#include "lib/crypto/tree_digest.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <thread>
#include <vector>

#include "lib/base/status.h"
#include "lib/base/unique_fd.h"
#include "lib/crypto/crypto.h"

namespace agentvault {
namespace {

struct Entry {
  Path path;
  mode_t mode = 0;
  // Places in the list, which has each entry after its directory.
  std::vector<size_t> children = {};
  absl::StatusOr<std::string> hash = std::string();
};

absl::StatusOr<std::vector<Entry>> ListTree(
    const Path& root, const std::function<void(const Path&)>& on_directory) {
  std::vector<Entry> entries = {{root}};
  for (size_t i = 0; i < entries.size(); ++i) {
    struct stat status;
    if (lstat(entries[i].path.c_str(), &status) != 0)
      return SystemError(entries[i].path.string());
    entries[i].mode = status.st_mode;
    if (!S_ISDIR(status.st_mode)) continue;
    if (on_directory) on_directory(entries[i].path);
    ASSIGN_OR_RETURN(std::vector<Path> children,
                     ListDirectory(entries[i].path));
    for (Path& child : children) {
      entries[i].children.push_back(entries.size());
      entries.push_back({std::move(child)});
    }
  }
  return entries;
}

// A directory needs its children's hashes.
absl::StatusOr<std::string> HashEntry(const Entry& entry,
                                      const std::vector<Entry>& all) {
  Hasher hasher;
  hasher.Add(absl::StrCat(entry.mode, "\n"));
  if (S_ISREG(entry.mode)) {
    RETURN_IF_ERROR(
        ReadInPieces(entry.path, [&hasher](absl::string_view bytes) {
          hasher.Add(bytes);
          return absl::OkStatus();
        }));
  } else if (std::error_code ignored; S_ISLNK(entry.mode)) {
    hasher.Add(std::filesystem::read_symlink(entry.path, ignored).string());
  }
  for (const size_t child : entry.children) {
    RETURN_IF_ERROR(all[child].hash.status());
    hasher.Add(absl::StrCat(all[child].path.filename().string(), "/",
                            *all[child].hash));
  }
  return hasher.Finish();
}

}  // namespace

absl::StatusOr<std::string> TreeDigest(
    const Path& root, const std::function<void(const Path&)>& on_directory) {
  // The slash follows a link to the tree, so that its content is what counts.
  ASSIGN_OR_RETURN(std::vector<Entry> entries,
                   ListTree(root / "", on_directory));
  // An image is most of a gigabyte, and the executor waits for this as it
  // starts.
  std::atomic<size_t> next = 0;
  std::vector<std::jthread> workers(
      std::clamp(std::thread::hardware_concurrency(), 1U, 8U));
  for (std::jthread& worker : workers) {
    worker = std::jthread([&] {
      for (size_t i = 0; (i = next++) < entries.size();) {
        if (!S_ISDIR(entries[i].mode))
          entries[i].hash = HashEntry(entries[i], entries);
      }
    });
  }
  workers.clear();
  for (size_t i = entries.size(); i-- > 0;) {
    if (S_ISDIR(entries[i].mode))
      entries[i].hash = HashEntry(entries[i], entries);
  }
  ASSIGN_OR_RETURN(const std::string hash, std::move(entries[0].hash));
  return FormatHash(hash);
}

}  // namespace agentvault
