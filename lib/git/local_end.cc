#include "lib/git/local_end.h"

#include <sys/stat.h>
#include <unistd.h>

#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "lib/base/status.h"
#include "lib/base/subprocess.h"

namespace agentvault {
namespace {

// The repository's own configuration cannot be turned off, so each setting that
// names a program, hides a ref or rewrites history is overridden.
constexpr absl::string_view kGit =
    "env GIT_GRAFT_FILE=/dev/null/none git -c 'safe.directory=*' "
    "-c core.hooksPath=/dev/null -c core.fsmonitor=false "
    "-c core.alternateRefsCommand=true -c core.useReplaceRefs=false "
    "-c core.commitGraph=false -c 'uploadpack.hideRefs=!refs' "
    "-c 'uploadpack.hideRefs=!HEAD' -c receive.autogc=false "
    "-c receive.denyCurrentBranch=refuse ";

// A linked worktree keeps its objects in another repository's folder. Git tries
// the same spellings when it is given the path.
absl::StatusOr<Path> FindObjects(const Path& repository) {
  for (const char* suffix : {"/.git", "", ".git/.git", ".git"}) {
    const absl::StatusOr<std::string> common =
        Run({.arguments = {"git", "--git-dir", repository.string() + suffix,
                           "rev-parse", "--git-common-dir"},
             .environment = {"GIT_CONFIG_NOSYSTEM=1",
                             "GIT_CONFIG_GLOBAL=/dev/null"}},
            std::chrono::minutes(1));
    if (common.ok())
      return Path(std::string(absl::StripSuffix(*common, "\n"))) / "objects";
  }
  return Precondition(repository.string(), " is not a Git repository");
}

absl::StatusOr<std::string> BecomeOwner(const struct stat& owner,
                                        const Path& repository,
                                        const Path& objects) {
  std::vector<std::string> become = {"setpriv",
                                     absl::StrCat("--reuid=", owner.st_uid),
                                     absl::StrCat("--regid=", owner.st_gid),
                                     "--clear-groups", "--no-new-privs"};
  const auto try_to_reach = [&] {
    Command test{.arguments = become};
    test.arguments.insert(test.arguments.end(),
                          {"test", "-d", repository, "-a", "-d", objects});
    return Run(std::move(test)).status();
  };
  // A folder above it may be closed to its owner, as /root is. It then keeps
  // root's right to read, which a fetch has too, and still none to write.
  if (!try_to_reach().ok()) {
    become.insert(become.end(), {"--securebits=+no_setuid_fixup",
                                 "--inh-caps=-all,+dac_read_search",
                                 "--ambient-caps=+dac_read_search"});
    RETURN_IF_ERROR(Annotate(
        try_to_reach(),
        absl::StrCat("root writes to ", repository.string(), " as its owner, ",
                     "user ", owner.st_uid, ", who cannot reach it")));
  }
  return absl::StrJoin(become, " ") + " ";
}

}  // namespace

std::string LocalUploadPack() { return absl::StrCat(kGit, "upload-pack"); }

absl::StatusOr<std::string> LocalReceivePack(const Path& repository) {
  ASSIGN_OR_RETURN(const Path objects, FindObjects(repository));
  struct stat store = {};
  if (stat(objects.c_str(), &store) != 0) return SystemError(objects.string());
  std::string become;
  if (geteuid() == 0) {
    // Whoever owns a folder on the way can point the rest of it anywhere.
    for (const Path& folder : {repository, objects.parent_path()}) {
      if (struct stat way = {}; stat(folder.c_str(), &way) == 0 &&
                                way.st_uid != 0 && way.st_uid != store.st_uid) {
        return Precondition(folder.string(), " belongs to user ", way.st_uid,
                            ", and ", objects.string(), " to user ",
                            store.st_uid,
                            "; root writes there only if they have one owner");
      }
    }
    if (store.st_uid != 0) {
      ASSIGN_OR_RETURN(become, BecomeOwner(store, repository, objects));
    }
  }
  // A service's own umask would close new folders to everyone else.
  return absl::StrCat(
      absl::StrFormat("umask %03o; exec ", (~store.st_mode & 077U) | 002U),
      become, kGit, "receive-pack");
}

}  // namespace agentvault
