#include "services/gateway/repo/source_store.h"

#include <unistd.h>

#include <cstdio>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "lib/base/status.h"
#include "lib/base/subprocess.h"
#include "lib/base/text.h"
#include "re2/re2.h"

namespace agentvault::gateway {
namespace {

// With no configuration but this, nothing in a repository can run on the host.
absl::StatusOr<std::string> Git(const Path& directory,
                                const std::vector<std::string>& arguments) {
  Command command{
      .arguments = {"git", "--git-dir", directory, "-c",
                    "core.hooksPath=/dev/null", "-c", "fetch.unpackLimit=1",
                    "-c", "gc.auto=0", "-c", "maintenance.auto=false"},
      .environment = {"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null",
                      "GIT_ALLOW_PROTOCOL=file", "GIT_NO_LAZY_FETCH=1",
                      "GIT_TERMINAL_PROMPT=0", "LC_ALL=C"}};
  command.arguments.insert(command.arguments.end(), arguments.begin(),
                           arguments.end());
  return Run(std::move(command), std::chrono::minutes(5));
}

}  // namespace

absl::StatusOr<std::string> SourceStore::Fetch(const std::string& task_id,
                                               const std::string& repo,
                                               const std::string& head) const {
  static const LazyRE2 kRef = {R"(([\pL\pN_][^\s:*?\[\\^~\x00-\x1f]{0,254})?)"};
  if ((!absl::StartsWith(repo, "/") && !absl::StartsWith(repo, "file:///")) ||
      repo.size() > 4096 || absl::StrContains(repo, '\0')) {
    return Invalid("repo: expected an absolute path or a file:// URL; remote ",
                   "repositories are not supported");
  }
  if (!RE2::FullMatch(head, *kRef)) {
    return Invalid("head: '", OneLine(head, 80),
                   "' is not a branch, tag or commit");
  }
  RETURN_IF_ERROR(MakeDirectories(directory_));
  const Path clone = directory_ / (task_id + ".git");
  const absl::Cleanup remove = [&] { RemoveTree(clone).IgnoreError(); };
  RETURN_IF_ERROR(
      Git(clone, {"init", "--quiet", "--bare", "--template="}).status());
  // upload-pack is the one Git command that is made to read a stranger's
  // repository.
  const absl::Status fetched =
      Git(clone, {"fetch", "--quiet", "--depth=1", "--no-tags",
                  "--no-recurse-submodules",
                  "--upload-pack=git -c 'safe.directory=*' upload-pack", "--",
                  repo, head.empty() ? "HEAD" : head})
          .status();
  if (!fetched.ok()) return Invalid("repo: ", fetched.message());
  const absl::StatusOr<std::string> commit =
      Git(clone, {"rev-parse", "--verify", "FETCH_HEAD^{commit}"});
  if (!commit.ok()) return Invalid("head: it does not name a commit");
  ASSIGN_OR_RETURN(const std::vector<Path> files,
                   ListDirectory(clone / "objects/pack"));
  for (const Path& file : files) {
    if (file.extension() == ".pack" &&
        std::rename(file.c_str(), PackOf(task_id).c_str()) == 0) {
      return std::string(absl::StripAsciiWhitespace(*commit));
    }
  }
  return absl::InternalError("git left no pack");
}

Path SourceStore::PackOf(const std::string& task_id) const {
  return directory_ / (task_id + ".pack");
}

void SourceStore::Remove(const std::string& task_id) const {
  unlink(PackOf(task_id).c_str());
}

}  // namespace agentvault::gateway
