#include "lib/base/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <system_error>

#include "lib/base/status.h"
#include "lib/base/subprocess.h"
#include "lib/base/unique_fd.h"

namespace agentvault {

namespace {

Path DirectoryOf(const Path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

absl::Status ReadToEnd(int fd, absl::string_view name, const ByteSink& sink) {
  std::array<char, 65536> buffer;
  while (const ssize_t size =
             TEMP_FAILURE_RETRY(read(fd, buffer.data(), buffer.size()))) {
    if (size < 0) return SystemError(absl::StrCat("cannot read ", name));
    RETURN_IF_ERROR(sink({buffer.data(), static_cast<size_t>(size)}));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status SystemError(absl::string_view what, int error) {
  return {absl::ErrnoToStatusCode(error),
          absl::StrCat(what, ": ", std::generic_category().message(error))};
}

absl::StatusOr<std::string> ReadFile(const Path& path, size_t max_bytes) {
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.valid()) return SystemError("cannot read " + path.string());
  return ReadAll(file.get(), path.string(), max_bytes);
}

absl::StatusOr<std::string> ReadAll(int fd, absl::string_view name,
                                    size_t max_bytes) {
  std::string content;
  RETURN_IF_ERROR(ReadToEnd(fd, name, [&](absl::string_view piece) {
    absl::StrAppend(&content, piece);
    if (content.size() <= max_bytes) return absl::OkStatus();
    return Invalid(name, " is larger than the limit of ", max_bytes, " bytes");
  }));
  return content;
}

absl::Status WriteAll(int fd, absl::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t size =
        TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    if (size < 0) return SystemError("write");
    bytes.remove_prefix(size);
  }
  return absl::OkStatus();
}

absl::Status WriteFile(const Path& path, absl::string_view content,
                       mode_t mode) {
  ASSIGN_OR_RETURN(NewFile file, NewFile::Create(path, mode));
  RETURN_IF_ERROR(file.Append(content));
  return file.Commit();
}

absl::Status MakeDirectories(const Path& path, mode_t mode) {
  Path so_far;
  for (const Path& part : path) {
    so_far /= part;
    if (Exists(so_far)) continue;
    // chmod too, since the umask may have narrowed the mode.
    if ((mkdir(so_far.c_str(), mode) != 0 && errno != EEXIST) ||
        chmod(so_far.c_str(), mode) != 0) {
      return SystemError("cannot create " + so_far.string());
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Path>> ListDirectory(const Path& path) {
  std::vector<Path> entries;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(path, error), end;
       entry != end; entry.increment(error)) {
    entries.push_back(entry->path());
  }
  if (error && error.value() != ENOENT) {
    return SystemError("cannot list " + path.string(), error.value());
  }
  std::ranges::sort(entries);
  return entries;
}

absl::Status RemoveTree(const Path& path) {
  std::error_code error;
  std::filesystem::remove_all(path, error);
  if (!error) return absl::OkStatus();
  // coreutils copes with any mode and any depth.
  Run({.arguments = {"chmod", "-R", "u+rwX", "--", path}}).IgnoreError();
  return Run({.arguments = {"rm", "-rf", "--", path}}).status();
}

absl::Status Rename(const Path& from, const Path& to) {
  const std::string what =
      absl::StrCat("cannot move ", from.string(), " to ", to.string());
  if (rename(from.c_str(), to.c_str()) != 0) return SystemError(what);
  const UniqueFd parent(open(DirectoryOf(to).c_str(), O_RDONLY | O_CLOEXEC));
  return fsync(parent.get()) == 0 ? absl::OkStatus() : SystemError(what);
}

absl::StatusOr<NewFile> NewFile::Create(const Path& path, mode_t mode) {
  std::string temporary = DirectoryOf(path) / ".partial-XXXXXX";
  UniqueFd file(mkostemp(temporary.data(), O_CLOEXEC));
  if (!file.valid() || fchmod(file.get(), mode) != 0) {
    return SystemError("cannot write " + path.string());
  }
  return NewFile(path, temporary, std::move(file));
}

NewFile::~NewFile() {
  if (file_.valid()) unlink(temporary_.c_str());
}

absl::Status NewFile::Append(absl::string_view bytes) {
  return Annotate(WriteAll(file_.get(), bytes),
                  "cannot write " + path_.string());
}

absl::Status NewFile::Commit() {
  if (fsync(file_.get()) != 0) {
    return SystemError("cannot write " + path_.string());
  }
  RETURN_IF_ERROR(Rename(temporary_, path_));
  file_.Reset();
  return absl::OkStatus();
}

absl::Status ReadInPieces(const Path& path, const ByteSink& sink) {
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.valid()) return SystemError("cannot read " + path.string());
  return ReadToEnd(file.get(), path.string(), sink);
}

bool Exists(const Path& path) { return access(path.c_str(), F_OK) == 0; }

std::optional<uint64_t> FreeBytes(const Path& path) {
  std::error_code error;
  const uint64_t free = std::filesystem::space(path, error).available;
  return error ? std::nullopt : std::optional(free);
}

Path ProgramDirectory() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path();
}

}  // namespace agentvault
