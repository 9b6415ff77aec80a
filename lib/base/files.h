#ifndef LIB_BASE_FILES_H_
#define LIB_BASE_FILES_H_

#include <sys/types.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "lib/base/unique_fd.h"

namespace agentvault {

using Path = std::filesystem::path;

// "WHAT: the system's message", with the code that fits `error`.
absl::Status SystemError(absl::string_view what, int error = errno);

// NotFound if it is absent, InvalidArgument if it is longer than `max_bytes`.
absl::StatusOr<std::string> ReadFile(const Path& path,
                                     size_t max_bytes = size_t{1} << 20);

// Reads to the end. `name` is for errors.
absl::StatusOr<std::string> ReadAll(int fd, absl::string_view name,
                                    size_t max_bytes);

absl::Status WriteAll(int fd, absl::string_view bytes);

// Replaces the file whole or not at all, and syncs it and its directory.
absl::Status WriteFile(const Path& path, absl::string_view content,
                       mode_t mode = 0600);

// The same, for content that comes in pieces. Without Commit it leaves nothing.
class NewFile {
 public:
  static absl::StatusOr<NewFile> Create(const Path& path, mode_t mode = 0600);
  NewFile(NewFile&&) = default;
  ~NewFile();

  absl::Status Append(absl::string_view bytes);
  absl::Status Commit();

  // Where the content is until then.
  const Path& temporary() const { return temporary_; }

 private:
  NewFile(Path path, Path temporary, UniqueFd file)
      : path_(std::move(path)),
        temporary_(std::move(temporary)),
        file_(std::move(file)) {}

  Path path_;
  Path temporary_;
  UniqueFd file_;
};

using ByteSink = std::function<absl::Status(absl::string_view bytes)>;

// For a file of any size.
absl::Status ReadInPieces(const Path& path, const ByteSink& sink);

// Makes it and its parents. Those that are new get `mode`.
absl::Status MakeDirectories(const Path& path, mode_t mode = 0700);

// Its entries, sorted. Empty if it does not exist.
absl::StatusOr<std::vector<Path>> ListDirectory(const Path& path);

// Follows no link, and removes even what its owner has made unreadable.
absl::Status RemoveTree(const Path& path);

// Atomic, and synced. `to` must not be a directory that holds anything.
absl::Status Rename(const Path& from, const Path& to);

bool Exists(const Path& path);

// What this user may still write to the disk that holds `path`, if it is there.
std::optional<uint64_t> FreeBytes(const Path& path);

// The directory that holds the running program.
Path ProgramDirectory();

}  // namespace agentvault

#endif  // LIB_BASE_FILES_H_
