#include "lib/provenance/tree_digest.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <vector>

#include "lib/base/status.h"
#include "lib/base/unique_fd.h"
#include "lib/provenance/crypto.h"

namespace agentvault {
namespace {

absl::Status AddContent(const Path& path, Hasher& hasher) {
  return ReadInPieces(path, [&hasher](absl::string_view bytes) {
    hasher.Add(bytes);
    return absl::OkStatus();
  });
}

absl::StatusOr<std::string> HashEntry(
    const Path& path, const std::function<void(const Path&)>& on_directory) {
  struct stat status;
  if (lstat(path.c_str(), &status) != 0) return SystemError(path.string());
  Hasher hasher;
  hasher.Add(absl::StrCat(status.st_mode, "\n"));
  if (S_ISREG(status.st_mode)) {
    RETURN_IF_ERROR(AddContent(path, hasher));
  } else if (std::error_code ignored; S_ISLNK(status.st_mode)) {
    hasher.Add(std::filesystem::read_symlink(path, ignored).string());
  } else if (S_ISDIR(status.st_mode)) {
    if (on_directory) on_directory(path);
    ASSIGN_OR_RETURN(const std::vector<Path> children, ListDirectory(path));
    for (const Path& child : children) {
      ASSIGN_OR_RETURN(const std::string hash, HashEntry(child, on_directory));
      hasher.Add(absl::StrCat(child.filename().string(), "/", hash));
    }
  }
  return hasher.Finish();
}

}  // namespace

absl::StatusOr<std::string> TreeDigest(
    const Path& root, const std::function<void(const Path&)>& on_directory) {
  // The slash follows a link to the tree, so that its content is what counts.
  ASSIGN_OR_RETURN(const std::string hash, HashEntry(root / "", on_directory));
  return FormatHash(hash);
}

}  // namespace agentvault
