#include "services/executor/warden/user_lookup.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdint>
#include <cstring>
#include <map>
#include <string>
#include <string_view>
#include <tuple>

#include "lib/base/unique_fd.h"
#include "services/executor/warden/processes.h"

namespace agentvault::warden {
namespace {

// Even a stripped Go program has its functions' names. This one is linked in
// only if the program looks users up without the C library.
constexpr std::string_view kGoReader = "os/user.readColonFile";
// The same for glibc, and for musl, which also asks this daemon.
constexpr std::string_view kGlibcReader = "_nss_files_getpwnam_r";
constexpr std::string_view kMuslDaemon = "/var/run/nscd/socket";

bool Search(const UniqueFd& file, std::string_view text) {
  constexpr off_t kMaxBytes = 256 << 20;
  std::string piece(64 << 10, '\0');
  for (off_t at = 0; at < kMaxBytes;
       at += static_cast<off_t>(piece.size() - text.size())) {
    const ssize_t size = pread(file.get(), piece.data(), piece.size(), at);
    if (size <= 0) break;
    if (memmem(piece.data(), size, text.data(), text.size()) != nullptr)
      return true;
  }
  return false;
}

// A search of Codex takes 30 ms, and Codex starts itself for every command.
bool FileContains(const std::string& path, std::string_view text) {
  constexpr size_t kMaxKnown = 1000;
  using Key = std::tuple<dev_t, ino_t, time_t, int64_t, std::string_view>;
  static std::map<Key, bool> known;
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  struct stat about = {};
  if (fstat(file.get(), &about) != 0) return false;
  if (known.size() == kMaxKnown) known.clear();
  const auto [entry, is_new] =
      known.try_emplace({about.st_dev, about.st_ino, about.st_ctim.tv_sec,
                         about.st_ctim.tv_nsec, text});
  if (is_new) entry->second = Search(file, text);
  return entry->second;
}

bool IsLookup(const Caller& caller, uint64_t address) {
  // A C library has the name as a constant, in itself or in a static program.
  const std::string module = ModuleAt(caller.thread(), address);
  if (!module.starts_with('/'))
    return FileContains(caller.ProcPath("exe"), kGoReader);
  const std::string file = module.substr(0, module.rfind('+'));
  return FileContains(file, kGlibcReader) || FileContains(file, kMuslDaemon);
}

}  // namespace

const char* StandInForLookup(const Caller& caller, const std::string& name,
                             uint64_t address, uint64_t flags) {
  if ((name != "/etc/passwd" && name != "/etc/group") ||
      (flags & (O_ACCMODE | O_CREAT | O_CLOEXEC)) != O_CLOEXEC ||
      !IsLookup(caller, address)) {
    return nullptr;
  }
  return name == "/etc/passwd" ? "/opt/agent-vault/passwd"
                               : "/opt/agent-vault/group";
}

}  // namespace agentvault::warden
