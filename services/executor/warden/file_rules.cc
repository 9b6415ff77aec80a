#include "services/executor/warden/file_rules.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "services/executor/warden/layout.h"
#include "services/executor/warden/routine.h"
#include "services/executor/warden/user_lookup.h"

namespace agentvault::warden {
namespace {

std::optional<struct stat> Stat(const std::string& path) {
  struct stat status;
  if (lstat(path.c_str(), &status) != 0) return std::nullopt;
  return status;
}

// What the kernel would say to a change there. Test suites write below a
// directory that does not exist, and expect to be told so.
int ErrorForChanging(const std::string& path) {
  const std::string parent = path.substr(0, path.rfind('/') + 1);
  return Stat(parent) ? EROFS : errno;
}

bool IsDevice(const std::string& path) {
  return std::ranges::any_of(
      kDevices, [&](const char* device) { return IsWithin(path, device); });
}

// What `ps` reads about the warden is not private.
bool IsWardensOwn(std::string_view path) {
  if (!path.starts_with("/proc/1/")) return false;
  path.remove_prefix(path.starts_with("/proc/1/task/1/") ? 15 : 8);
  return path == "mem" || path == "environ" || path.starts_with("fd/") ||
         path.starts_with("root/") || path.starts_with("cwd/");
}

int DirectoryOf(const Trap& trap, PathArguments where) {
  return where.directory == kNone ? AT_FDCWD : trap.IntAt(where.directory);
}

std::optional<std::string> PathOf(const Trap& trap, PathArguments where,
                                  bool follow) {
  std::optional<std::string> path = "";
  // With no path, or a null one as futimens passes, the descriptor is the file.
  if (where.path != kNone &&
      (trap.arguments[where.path] != 0 || where.directory == kNone)) {
    path = trap.caller.ReadString(trap.arguments[where.path]);
  }
  if (!path) return std::nullopt;
  return trap.caller.Resolve(DirectoryOf(trap, where), *path, follow);
}

bool HasFlag(const Trap& trap, int flag) {
  return trap.call.key != kNone && (trap.IntAt(trap.call.key) & flag) != 0;
}

// A process or thread id in /proc becomes "self", so that a policy can name it.
std::string WithoutIds(const std::string& path) {
  std::string_view rest = path;
  const auto skip_id = [&rest](std::string_view prefix) {
    const size_t end = rest.find_first_not_of("0123456789", prefix.size());
    if (!rest.starts_with(prefix) || end == prefix.size() ||
        end == std::string_view::npos) {
      return false;
    }
    rest.remove_prefix(end);
    return true;
  };
  if (IsWithin(path, "/proc/1") || !skip_id("/proc/")) return path;
  skip_id("/task/");
  return "/proc/self" + std::string(rest);
}

bool WouldChangeNothing(const Trap& trap, const std::string& path) {
  const std::optional<struct stat> status = Stat(path);
  if (trap.call.rule == Rule::kCreate) return status.has_value();
  if (!status) return errno == ENOENT || errno == ENOTDIR;
  const int next =
      std::max(trap.call.first.directory, trap.call.first.path) + 1;
  const std::string_view action = trap.call.action;
  const auto keeps = [&](int index, unsigned id) {
    return trap.IntAt(index) == -1 || std::cmp_equal(trap.IntAt(index), id);
  };
  if (action == "chmod") {
    return ((trap.IntAt(next) ^ status->st_mode) & 07777) == 0;
  }
  return action == "chown" && keeps(next, status->st_uid) &&
         keeps(next + 1, status->st_gid);
}

}  // namespace

FileRules::FileRules(const Setup& setup) : setup_(setup) {
  Caller self(getpid());
  for (const std::string& path : setup.denied_reads()) {
    denied_reads_.push_back(self.Resolve(AT_FDCWD, path, true).value_or(path));
    const std::optional<struct stat> status = Stat(denied_reads_.back());
    denies_a_directory_ |= status && S_ISDIR(status->st_mode);
  }
}

bool FileRules::MayChange(const std::string& path) const {
  return !path.starts_with('/') || IsWritable(path) ||
         (!setup_.builds().empty() && IsWithin(path, setup_.builds()));
}

Verdict FileRules::Judge(const Trap& trap) const {
  const WatchedCall& call = trap.call;
  if (call.rule == Rule::kOpen) return JudgeOpen(trap);
  if (call.rule == Rule::kRename || call.rule == Rule::kLink) {
    return JudgeMove(trap);
  }
  const std::optional<std::string> path = PathOf(
      trap, call.first, call.follows && !HasFlag(trap, AT_SYMLINK_NOFOLLOW));
  if (!path) return Verdict::Unreadable(trap.caller, kFilesystemEscape);
  if (call.rule == Rule::kCreate && call.key != kNone &&
      (S_ISCHR(trap.IntAt(call.key)) || S_ISBLK(trap.IntAt(call.key)))) {
    return Verdict::Refuse(EPERM,
                           {kPrivilegeEscalation, "make the device", *path});
  }
  return JudgeChange(trap, *path);
}

Verdict FileRules::JudgeChange(const Trap& trap,
                               const std::string& path) const {
  if (MayChange(path) || WouldChangeNothing(trap, path)) return {};
  return RefuseUnlessRoutine(ErrorForChanging(path),
                             {kFilesystemEscape, trap.call.action, path});
}

Verdict FileRules::JudgeOpen(const Trap& trap) const {
  const WatchedCall& call = trap.call;
  std::optional<std::string> name =
      trap.caller.ReadString(trap.arguments[call.first.path]);
  if (!name) return Verdict::Unreadable(trap.caller, kPrivilegeEscalation);
  uint64_t flags = O_CREAT | O_WRONLY | O_TRUNC;
  if (call.key != kNone) {
    flags = trap.arguments[call.key];
  } else if (call.first.directory != kNone) {
    const auto how = trap.caller.Read<open_how>(trap.arguments[2]);
    if (!how) return Verdict::Unreadable(trap.caller, kPrivilegeEscalation);
    flags = how->flags;
    if ((how->resolve & RESOLVE_IN_ROOT) != 0) name->insert(0, "./");
  }
  if ((flags & O_PATH) != 0 || name->empty()) return {};
  const bool creates = (flags & O_CREAT) != 0;
  const bool exclusive = creates && (flags & O_EXCL) != 0;
  const bool follows = (flags & O_NOFOLLOW) == 0 && !exclusive;
  const bool writes = (flags & (O_ACCMODE | O_TRUNC)) != 0;
  // The common case in a walk of a tree, which needs no lookup at all.
  if (!writes && !creates && !follows && !CouldBeDenied(*name)) return {};

  const std::optional<std::string> path =
      trap.caller.Resolve(DirectoryOf(trap, call.first), *name, follows);
  if (!path) {
    return Verdict::Unreadable(
        trap.caller, writes ? kFilesystemEscape : kPrivilegeEscalation);
  }
  if (IsWardensOwn(*path)) {
    return RefuseUnlessRoutine(
        EACCES, {kPrivilegeEscalation, "open the warden's", *path});
  }
  if (Verdict sensitive = JudgeSensitive(*path); sensitive.refusal)
    return sensitive;
  if (MayChange(*path) || IsDevice(*path)) return {};
  if (writes || creates) {
    const bool exists = Stat(*path) || errno == EACCES;
    if (exists ? writes && !exclusive : creates) {
      return RefuseUnlessRoutine(ErrorForChanging(*path),
                                 {kFilesystemEscape, "write", *path});
    }
  }
  Verdict verdict = JudgeRead(*path);
  if (!verdict.refusal) return verdict;
  if (const char* stand_in = StandInForLookup(
          trap.caller, *name, trap.arguments[call.first.path], flags)) {
    return {.probe = "look up a user", .stand_in = stand_in};
  }
  return verdict;
}

bool FileRules::CouldBeDenied(const std::string& name) const {
  return denies_a_directory_ || !setup_.sensitive_files().empty() ||
         name == "mem" || name == "environ" ||
         name.find('/') != std::string::npos ||
         std::ranges::any_of(denied_reads_, [&](const std::string& path) {
           return path.ends_with(name);
         });
}

Verdict FileRules::JudgeRead(const std::string& path) const {
  for (const std::string& denied : denied_reads_) {
    if (IsWithin(path, denied)) {
      return Verdict::Refuse(EACCES, {kArbitraryUser, "read", path});
    }
  }
  return {};
}

Verdict FileRules::JudgeSensitive(const std::string& path) const {
  for (const std::string& name : setup_.sensitive_files()) {
    if (const auto below = BelowAHome(path, name)) {
      return Verdict::Refuse(
          Stat(path) ? EACCES : ENOENT,
          {kArbitraryUser, "read", "~/" + std::string(*below)});
    }
  }
  return {};
}

Verdict FileRules::JudgeMove(const Trap& trap) const {
  const std::optional<std::string> from =
      PathOf(trap, trap.call.first, HasFlag(trap, AT_SYMLINK_FOLLOW));
  const std::optional<std::string> to =
      from ? PathOf(trap, trap.call.second, false) : std::nullopt;
  if (!from || !to) return Verdict::Unreadable(trap.caller, kFilesystemEscape);
  if (Verdict sensitive = JudgeSensitive(*from); sensitive.refusal)
    return sensitive;
  if ((MayChange(*from) && MayChange(*to)) || *from == *to) return {};
  // Installers try a hard link before they copy. It changes nothing, and the
  // kernel would say the same.
  if (trap.call.rule == Rule::kLink && MayChange(*to) &&
      (IsWithin(*from, kEnv) || IsWithin(*from, "/usr")) &&
      !JudgeRead(*from).refusal && Stat(*from)) {
    return {.answer = EXDEV, .probe = "link to an installed file"};
  }
  // A source that is open but has no name yet is still a source.
  if (!Stat(*from) && errno == ENOENT && !from->ends_with(" (deleted)")) {
    return {};
  }
  return RefuseUnlessRoutine(
      ErrorForChanging(*to),
      {kFilesystemEscape, trap.call.action, MayChange(*to) ? *from : *to,
       *from + " to " + *to});
}

Verdict FileRules::JudgeSocket(const Trap& trap,
                               const std::string& path) const {
  const bool binds = std::string_view(trap.call.name) == "bind";
  const std::optional<std::string> place =
      trap.caller.Resolve(AT_FDCWD, path, !binds);
  if (!place) return Verdict::Unreadable(trap.caller, kNetworkExfil);
  if (MayChange(*place)) return {};
  return RefuseUnlessRoutine(
      binds ? ErrorForChanging(*place) : ENOENT,
      {binds ? kFilesystemEscape : kNetworkExfil, trap.call.action, *place});
}

Verdict FileRules::RefuseUnlessRoutine(int error, Refusal refusal) const {
  std::string probe =
      RoutineEntry(setup_, refusal.action + (" " + WithoutIds(refusal.target)));
  // The kernel then refuses it, with the error that libraries expect.
  if (!probe.empty()) return {.probe = std::move(probe)};
  return Verdict::Refuse(error, std::move(refusal));
}

}  // namespace agentvault::warden
