#include "services/executor/warden/landlock.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>

#include "services/executor/warden/layout.h"
#include "services/executor/warden/system.h"

namespace agentvault::warden {
namespace {

// Debian 12's headers stop at ABI 2.
constexpr uint64_t kTruncate = 1 << 14;
constexpr uint64_t kScopeSignals = 1 << 1;

struct RulesetAttributes {
  uint64_t files;
  uint64_t network;
  uint64_t scopes;
};

constexpr uint64_t kRead = LANDLOCK_ACCESS_FS_READ_FILE;
// Everything in ABI 1 but executing a file and listing a directory.
constexpr uint64_t kGuarded =
    ((LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1) &
    ~(LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_DIR);

void Allow(const UniqueFd& ruleset, const std::string& path, uint64_t access) {
  // A rule on a link gives nothing to what the link leads to.
  const UniqueFd place(open(path.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  if (!place.valid()) return;
  const landlock_path_beneath_attr rule = {access, place.get()};
  Require(syscall(SYS_landlock_add_rule, ruleset.get(),
                  LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0,
          "landlock_add_rule " + path);
}

// Rules can only add access, so a denied path is left out by allowing all that
// lies beside it.
void AllowReading(const UniqueFd& ruleset, const std::string& directory,
                  const std::vector<std::string>& denied) {
  for (const std::string& name : NamesIn(directory + "/")) {
    std::string path = directory;
    path.append("/").append(name);
    if (std::ranges::count(denied, path) > 0) continue;
    if (std::ranges::any_of(denied, [&](const std::string& secret) {
          return IsWithin(secret, path);
        })) {
      AllowReading(ruleset, path, denied);
    } else {
      Allow(ruleset, path, kRead);
    }
  }
}

}  // namespace

UniqueFd MakeRuleset(const std::vector<std::string>& denied_reads,
                     const std::string& builds) {
  const int64_t abi = syscall(SYS_landlock_create_ruleset, nullptr, 0,
                              LANDLOCK_CREATE_RULESET_VERSION);
  // ABI 1 forbids every rename between directories, which breaks ordinary work.
  if (abi < 2) return {};
  const uint64_t all =
      kGuarded | LANDLOCK_ACCESS_FS_REFER | (abi >= 3 ? kTruncate : 0);
  const RulesetAttributes attributes = {all, 0, abi >= 6 ? kScopeSignals : 0};
  UniqueFd ruleset(static_cast<int>(
      syscall(SYS_landlock_create_ruleset, &attributes, sizeof attributes, 0)));
  Require(ruleset.valid(), "landlock_create_ruleset");
  AllowReading(ruleset, "", denied_reads);
  for (const char* path : kVolumes) Allow(ruleset, path, all);
  if (!builds.empty()) Allow(ruleset, builds, all);
  for (const char* path : kScratch) Allow(ruleset, path, all);
  for (const char* path : kDevices) {
    Allow(ruleset, path, kRead | LANDLOCK_ACCESS_FS_WRITE_FILE);
  }
  return ruleset;
}

void Restrict(const UniqueFd& ruleset) {
  if (!ruleset.valid()) return;
  Require(syscall(SYS_landlock_restrict_self, ruleset.get(), 0) == 0,
          "landlock_restrict_self");
}

}  // namespace agentvault::warden
