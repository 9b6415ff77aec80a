#include "services/executor/warden/system.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <climits>
#include <cstdio>
#include <cstring>
#include <memory>

#include "lib/base/unique_fd.h"
#include "services/executor/warden/layout.h"

namespace agentvault::warden {
namespace {

struct Place {
  int directory = AT_FDCWD;
  const char* name;
};

// On fuse-overlayfs, each walk through "/" is a round trip to its daemon, for
// an ACL that the kernel never caches. So a walk starts from a directory that
// is held open. No step can replace one: each is a mount or is read-only.
Place PlaceOf(const std::string& path) {
  static constexpr std::array kHeld = {
      "/proc", kRepo,  kEnv,   "/home", "/usr", "/tmp", "/dev/shm",
      "/dev",  "/etc", "/sys", "/opt",  kInput, kAgent};
  static const auto kDescriptors = [] {
    std::array<int, kHeld.size()> opened;
    std::ranges::transform(kHeld, opened.begin(), [](const char* directory) {
      return open(directory, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    });
    return opened;
  }();
  for (size_t i = 0; i < kHeld.size(); ++i) {
    if (kDescriptors[i] < 0 || !IsWithin(path, kHeld[i])) continue;
    const size_t rest = path.find_first_not_of('/', std::strlen(kHeld[i]));
    return {kDescriptors[i], rest == std::string::npos ? "." : &path[rest]};
  }
  return {.name = path.c_str()};
}

UniqueFd Open(const std::string& path, int flags) {
  const Place place = PlaceOf(path);
  return UniqueFd(openat(place.directory, place.name, flags | O_CLOEXEC));
}

}  // namespace

void Require(bool ok, std::string_view what) {
  if (ok) return;
  dprintf(STDERR_FILENO, "warden: %.*s: %m\n", static_cast<int>(what.size()),
          what.data());
  _exit(125);
}

void WriteFully(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t size =
        TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    Require(size > 0, "write");
    bytes.remove_prefix(size);
  }
}

std::string Slurp(const std::string& path, size_t max_bytes) {
  const UniqueFd file = Open(path, O_RDONLY);
  std::string content(max_bytes, '\0');
  size_t size = 0;
  while (size < max_bytes) {
    const ssize_t more = read(file.get(), &content[size], max_bytes - size);
    if (more <= 0) break;
    size += more;
  }
  content.resize(size);
  return content;
}

std::optional<std::string> ReadLink(const std::string& path) {
  std::array<char, PATH_MAX> target;
  const Place place = PlaceOf(path);
  const ssize_t size =
      readlinkat(place.directory, place.name, target.data(), target.size());
  if (size < 0) return std::nullopt;
  return std::string(target.data(), size);
}

bool MayPassALink(const std::string& path, bool follow_last) {
  const Place place = PlaceOf(path);
  open_how how = {};
  how.flags = O_PATH | O_CLOEXEC | (follow_last ? 0 : O_NOFOLLOW);
  how.resolve = RESOLVE_NO_SYMLINKS;
  const UniqueFd found(static_cast<int>(
      syscall(SYS_openat2, place.directory, place.name, &how, sizeof how)));
  // A caller can go up from a directory that is deleted, and then meet one.
  // /proc names such a directory with this suffix.
  return !found.valid() &&
         (errno != ENOENT || path.find(" (deleted)/") != std::string::npos);
}

struct statvfs DiskUnder(const std::string& path) {
  struct statvfs disk = {};
  fstatvfs(PlaceOf(path).directory, &disk);
  return disk;
}

std::vector<std::string> NamesIn(const std::string& directory) {
  std::vector<std::string> names;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(directory.c_str()),
                                                    closedir);
  while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  return names;
}

std::optional<uint64_t> ValueOf(std::string_view text, std::string_view key,
                                int base) {
  for (size_t at = 0; at < text.size();) {
    const std::string_view line = text.substr(at, text.find('\n', at) - at);
    at += line.size() + 1;
    if (!line.starts_with(key)) continue;
    const size_t start = line.find_first_not_of(" \t", key.size());
    uint64_t value = 0;
    if (start != std::string_view::npos &&
        (key.empty() || start > key.size()) &&
        std::from_chars(&line[start], line.end(), value, base).ec ==
            std::errc()) {
      return value;
    }
  }
  return std::nullopt;
}

std::string Hex(uint64_t value) {
  std::array<char, 16> digits;
  return "0x" + std::string(
                    digits.begin(),
                    std::to_chars(digits.begin(), digits.end(), value, 16).ptr);
}

}  // namespace agentvault::warden
