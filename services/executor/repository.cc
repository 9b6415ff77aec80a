#include "services/executor/repository.h"

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "lib/base/status.h"
#include "services/executor/warden/frames.h"

namespace agentvault::executor {
namespace {

constexpr const char* kPackFile = "/home/agent/.source.pack";
constexpr uint64_t kTimeoutMs = 600'000;

// What a fetch step sees. None is a program, or a package manager's settings.
constexpr std::array kManifests = {"*requirements*.txt",
                                   "requirements/*.txt",
                                   "constraints*.txt",
                                   "pyproject.toml",
                                   "poetry.lock",
                                   "uv.lock",
                                   "Pipfile",
                                   "Pipfile.lock",
                                   "package.json",
                                   "package-lock.json",
                                   "npm-shrinkwrap.json",
                                   "pnpm-lock.yaml",
                                   "pnpm-workspace.yaml",
                                   "yarn.lock",
                                   "Cargo.toml",
                                   "Cargo.lock",
                                   "go.mod",
                                   "go.sum"};

// The commit is $1. Earlier steps could write the home directory, so none of
// its settings count. No attribute may alter a file, or hide a change as
// binary.
constexpr const char* kReadPack = R"(
export GIT_CONFIG_GLOBAL=/dev/null XDG_CONFIG_HOME=/nowhere GIT_WORK_TREE=/repo
git init -q --template=
git -c core.fsync=none index-pack --stdin < /home/agent/.source.pack > /dev/null
rm -f /home/agent/.source.pack
echo "$1" > "$GIT_DIR/shallow"
mkdir "$GIT_DIR/info"
echo '* !diff -text -ident -filter -working-tree-encoding' > "$GIT_DIR/info/attributes"
)";

constexpr const char* kInRepo = R"(
export GIT_DIR=/repo/.git
rm -rf "$GIT_DIR")";

constexpr const char* kApart = R"(
GIT_DIR=$(mktemp -d /home/agent/.git-XXXXXX)
export GIT_DIR
trap 'rm -rf "$GIT_DIR"' EXIT)";

constexpr const char* kCheckOutAll =
    R"(git -c checkout.workers=2 checkout -qf -B main "$1")";

constexpr const char* kCheckOutSome = R"(
git read-tree "$1"
shift
git ls-files -z -- "$@" | git checkout-index -fz --stdin)";

constexpr const char* kDiff = R"(
git read-tree "$1"
git add -A
git diff-index --cached --patch --binary --find-renames "$1"
git diff-index --cached --numstat -z "$1" > "$GIT_DIR/changed"
sed -zn 's/^-\t-\t//p' "$GIT_DIR/changed" > "$GIT_DIR/binary"
xargs -0r git --literal-pathspecs diff-index --cached --text -U99999999 "$1" -- < "$GIT_DIR/binary" >&2)";

warden::Run Script(const char* place, const char* work,
                   const std::string& commit) {
  warden::Run run;
  for (const std::string& argument : std::vector<std::string>{
           "sh", "-ec", absl::StrCat(place, kReadPack, work), "git", commit}) {
    run.add_arguments(argument);
  }
  run.set_timeout_ms(kTimeoutMs);
  return run;
}

}  // namespace

absl::Status SendPack(Session& session, const PackReader& read,
                      uint64_t disk_mib) {
  for (uint64_t size = 0;;) {
    ASSIGN_OR_RETURN(const std::string piece, read());
    if (piece.empty()) return absl::OkStatus();
    size += piece.size();
    if (size >> 20 >= disk_mib) {
      return Invalid("the repository is larger than the profile's ", disk_mib,
                     " MiB of disk");
    }
    RETURN_IF_ERROR(session.SendFile(kPackFile, piece));
  }
}

bool IsLargePack(absl::string_view start) {
  // The count of its objects follows "PACK" and the version.
  return start.size() >= 12 &&
         warden::ReadBigEndian32({start.data() + 8, 4}) >= 2000;
}

warden::Run UnpackCommand(const std::string& commit, bool manifests_only) {
  if (!manifests_only) return Script(kInRepo, kCheckOutAll, commit);
  warden::Run run = Script(kApart, kCheckOutSome, commit);
  for (const char* name : kManifests) {
    run.add_arguments(absl::StrCat(":(glob)**/", name));
  }
  return run;
}

warden::Run PatchCommand(const std::string& commit) {
  return Script(kApart, kDiff, commit);
}

}  // namespace agentvault::executor
