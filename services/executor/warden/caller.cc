#include "services/executor/warden/caller.h"

#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include <climits>

#include "lib/base/unique_fd.h"
#include "services/executor/warden/layout.h"
#include "services/executor/warden/system.h"

namespace agentvault::warden {
namespace {

constexpr int kMaxLinks = 40;

bool IsAnonymous(std::string_view target) {
  return !target.starts_with('/') || target.starts_with("/memfd:");
}

}  // namespace

std::nullopt_t Caller::Fail(int error, bool hidden) {
  error_ = error;
  hidden_ = hidden;
  return std::nullopt;
}

std::string Caller::ProcPath(const std::string& name) const {
  return "/proc/" + std::to_string(thread_) + "/" + name;
}

std::optional<std::string> Caller::ReadBytes(uint64_t address, size_t size) {
  std::string bytes(size, '\0');
  const iovec here = {bytes.data(), size};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): an address in another process.
  const iovec there = {reinterpret_cast<void*>(address), size};
  ssize_t got = process_vm_readv(thread_, &here, 1, &there, 1, 0);
  if (got < 0) {
    // This also reads pages that are mapped only for writing.
    const UniqueFd memory(open(ProcPath("mem").c_str(), O_RDONLY | O_CLOEXEC));
    if (!memory.valid()) return Fail(EACCES, /*hidden=*/true);
    got = pread(memory.get(), bytes.data(), size, static_cast<off_t>(address));
  }
  if (got < 0) return Fail(EFAULT);
  bytes.resize(got);
  return bytes;
}

std::optional<std::string> Caller::ReadString(uint64_t address) {
  // Most paths fit one piece, and an aligned piece never crosses a page.
  constexpr size_t kPiece = 512;
  std::string text;
  while (text.size() < PATH_MAX) {
    const uint64_t at = address + text.size();
    const std::optional<std::string> piece =
        ReadBytes(at, kPiece - at % kPiece);
    if (!piece) return std::nullopt;
    if (piece->empty()) return Fail(EFAULT);
    const size_t end = piece->find('\0');
    text.append(*piece, 0, end);
    if (end != std::string::npos && text.size() < PATH_MAX) return text;
  }
  return Fail(ENAMETOOLONG);
}

std::optional<std::string> Caller::Resolve(int directory, std::string_view path,
                                           bool follow_last) {
  std::string done;  // "" is the root.
  if (!path.starts_with('/')) {
    const std::optional<std::string> start = ReadLink(ProcPath(
        directory == AT_FDCWD ? "cwd" : "fd/" + std::to_string(directory)));
    if (!start) return errno == ENOENT ? Fail(EBADF) : Fail(errno, true);
    if (IsAnonymous(*start)) return "anonymous";
    if (*start != "/") done = *start;
  }
  std::string rest(path);
  bool may_have_links = true;
  // One call shows that for most paths, where a walk takes one for each name.
  const auto look_ahead = [&] {
    may_have_links =
        rest.find('/') == std::string::npos ||
        MayPassALink(rest.starts_with('/') ? done + rest : done + "/" + rest,
                     follow_last);
  };
  look_ahead();
  for (int links = 0; !rest.empty();) {
    const size_t slash = rest.find('/');
    const bool last = slash == std::string::npos;
    const std::string name = rest.substr(0, slash);
    rest.erase(0, last ? slash : slash + 1);
    if (name.empty() || name == ".") continue;
    if (name == "..") {
      done.resize(done.empty() ? 0 : done.rfind('/'));
      continue;
    }
    const size_t parent = done.size();
    const bool own =
        done == "/proc" && (name == "self" || name == "thread-self");
    done.append("/").append(own ? std::to_string(thread_) : name);
    if (done.size() >= PATH_MAX) return Fail(ENAMETOOLONG, /*hidden=*/true);
    // The warden's own links would lead to what only it can see.
    if (!may_have_links || (last && !follow_last) || IsWithin(done, "/proc/1"))
      continue;
    const std::optional<std::string> target = ReadLink(done);
    if (!target) continue;
    if (++links > kMaxLinks) return Fail(ELOOP);
    if (done.starts_with("/proc/") && done.find("/fd/") != std::string::npos &&
        IsAnonymous(*target)) {
      return "anonymous";
    }
    done.resize(target->starts_with('/') ? 0 : parent);
    rest.insert(0, last ? *target : *target + "/");
    look_ahead();
  }
  return done.empty() ? "/" : done;
}

}  // namespace agentvault::warden
