#include "services/executor/warden/user_lookup.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>
#include <string>
#include <string_view>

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

bool FileContains(const std::string& path, std::string_view text) {
  constexpr off_t kMaxBytes = 256 << 20;
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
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
