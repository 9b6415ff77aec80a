#include "services/executor/repository.h"

#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "lib/base/status.h"
#include "lib/catalog/ecosystems.h"
#include "lib/config/credentials.h"
#include "lib/crypto/crypto.h"
#include "lib/task/task_reader.h"
#include "services/executor/left_out.h"
#include "services/executor/warden/frames.h"

namespace agentvault::executor {
namespace {

constexpr uint64_t kTimeoutMs = 600'000;
constexpr uint64_t kSmallPackBytes = 4 << 20;
constexpr uint32_t kSmallPackObjects = 1000;

// The commit is $1. Earlier steps could write the home directory, so none of
// its settings count. No attribute may alter a file, or hide a change as
// binary. Most of a small repository's time goes to starting programs, so these
// scripts start few.
constexpr const char* kReadPack = R"(
export LC_ALL=C GIT_CONFIG_GLOBAL=/dev/null XDG_CONFIG_HOME=/nowhere GIT_WORK_TREE=/repo
mkdir "$GIT_DIR" "$GIT_DIR/info" "$GIT_DIR/refs" "$GIT_DIR/objects" "$GIT_DIR/objects/pack"
echo 'ref: refs/heads/main' > "$GIT_DIR/HEAD"
printf '[core]\n\trepositoryformatversion = 0\n\tbare = false\n' > "$GIT_DIR/config"
echo "$1" > "$GIT_DIR/shallow"
echo '* !diff -text -ident -filter -working-tree-encoding' > "$GIT_DIR/info/attributes"
mv "$GIT_DIR/../.source.pack" "$GIT_DIR/objects/pack/pack-source.pack"
git -c core.fsync=none index-pack "$GIT_DIR/objects/pack/pack-source.pack" > /dev/null
)";

constexpr const char* kInRepo = R"(
export GIT_DIR=/repo/.git
if [ -e "$GIT_DIR" ] || [ -L "$GIT_DIR" ]; then rm -rf "$GIT_DIR"; fi)";

// Under a name that no earlier step could know.
std::string PrivateGitDirectory() {
  return absl::StrCat("export GIT_DIR=/home/agent/.git-", NewUuid());
}

constexpr const char* kCheckOutAll =
    R"(git -c checkout.workers=2 checkout -qf -B main "$1")";

constexpr const char* kApplyPatch = R"(
git read-tree "$1"
git apply --cached --whitespace=nowarn < /repo/.source.patch
rm /repo/.source.patch)";

constexpr const char* kKeepOnlyTests = R"(
echo "{\"base\": \"$1\"}" | agent-tool checks.keep_only_tests >&2)";

constexpr const char* kCommitIndex = R"(
tree=$(git write-tree)
commit=$(git commit-tree -p "$1" -m 'The proposed change' "$tree")
set -- "$commit"
rm -f "$GIT_DIR/index")";

constexpr const char* kCheckOutSome = R"(
git read-tree "$1"
shift
git ls-files -z -- "$@" | git checkout-index -fz --stdin
rm -rf "$GIT_DIR")";

constexpr const char* kAddAll = R"(
git read-tree "$1"
git -c core.fsync=none add -A)";

constexpr const char* kDiff = R"(
git diff-index --cached --patch --binary --find-renames "$1" &
counts=$(git diff-index --cached --numstat "$1")
wait $!
case $counts in *-?-*)
  git diff-index --cached --numstat -z "$1" > "$GIT_DIR/changed"
  sed -zn 's/^-\t-\t//p' "$GIT_DIR/changed" > "$GIT_DIR/binary"
  xargs -0r git --literal-pathspecs diff-index --cached --text -U99999999 "$1" -- < "$GIT_DIR/binary" >&2
esac)";

// An earlier step could have put a `git` of its own in ~/.local/bin.
constexpr const char* kImagesPath = R"(IFS=: kept=
for folder in $PATH; do
  case $folder in /home/agent/* | /repo/*) ;; /*) kept=$kept:$folder ;; esac
done
unset IFS
PATH=${kept#:}
)";

warden::Run Script(const std::string& place, const std::string& work,
                   const std::string& commit) {
  warden::Run run;
  for (const std::string& argument : std::vector<std::string>{
           "/bin/sh", "-ec", absl::StrCat(kImagesPath, place, kReadPack, work),
           "git", commit}) {
    run.add_arguments(argument);
  }
  run.set_timeout_ms(kTimeoutMs);
  return run;
}

bool AddsCredential(absl::string_view diff) {
  std::string added;
  for (const absl::string_view line : absl::StrSplit(diff, '\n')) {
    if (absl::StartsWith(line, "+")) absl::StrAppend(&added, line, "\n");
  }
  return !FindCredentials(added).empty();
}

constexpr const char* kDirectory = "executor/held";

bool ErasesAll(const Record& record) {
  return record.commit.has_erasure() && record.commit.erasure().blobs().empty();
}

}  // namespace

absl::Status Pack::TooLarge() const {
  return Invalid("the repository is larger than the profile's ", disk_mib_,
                 " MiB of disk; raise disk_mib in policy.toml");
}

absl::Status Pack::ReadMore() {
  ASSIGN_OR_RETURN(const std::string piece, read_());
  ended_ = piece.empty();
  size_ += piece.size();
  if (size_ >> 20 >= disk_mib_) return TooLarge();
  unsent_ += piece;
  return absl::OkStatus();
}

absl::StatusOr<bool> Pack::IsSmall() {
  while (!ended_ && size_ <= kSmallPackBytes) RETURN_IF_ERROR(ReadMore());
  // The count of its objects follows "PACK" and the version.
  return ended_ && size_ >= 12 &&
         warden::ReadBigEndian32({unsent_.data() + 8, 4}) <= kSmallPackObjects;
}

absl::Status Pack::SendTo(Session& session, const char* volume) {
  const std::string path = absl::StrCat(volume, "/.source.pack");
  while (!ended_ || !unsent_.empty()) {
    if (unsent_.empty()) RETURN_IF_ERROR(ReadMore());
    RETURN_IF_ERROR(session.SendFile(path, std::exchange(unsent_, {})));
  }
  return absl::OkStatus();
}

warden::Run UnpackCommand(const std::string& commit, bool manifests_only) {
  warden::Run run = manifests_only
                        ? Script(PrivateGitDirectory(), kCheckOutSome, commit)
                        : Script(kInRepo, kCheckOutAll, commit);
  run.set_prepares(true);
  if (!manifests_only) return run;
  for (const std::string& name : AllEcosystems().manifests()) {
    run.add_arguments(absl::StrCat(":(glob)**/", name));
  }
  return run;
}

warden::Run CheckOutTreeCommand(const std::string& commit, v1::Job::Tree tree) {
  std::string work;
  if (tree != v1::Job::TREE_BASE) {
    work = absl::StrCat(kApplyPatch,
                        tree == v1::Job::TREE_WITHOUT_FIX ? kKeepOnlyTests : "",
                        kCommitIndex);
  }
  absl::StrAppend(&work, "\n", kCheckOutAll, "\ngit rev-parse HEAD^{tree}");
  warden::Run run = Script(kInRepo, work, commit);
  run.set_prepares(true);
  return run;
}

warden::Run PatchCommand(const std::string& commit,
                         const std::vector<std::string>& paths_written) {
  warden::Run run =
      Script(PrivateGitDirectory(),
             MakePatchScript(kAddAll, absl::StrCat(ListLeftOutScript(), kDiff)),
             commit);
  for (const std::string& path : paths_written) run.add_arguments(path);
  return run;
}

// Masking would change the bytes that a person approves, so a patch is whole or
// absent.
absl::Status TakePatch(const Masker& masker, const Path& held,
                       Transcript& transcript, StepProducts& products) {
  if (!transcript.finished.ok()) return absl::OkStatus();
  warden::Finished& finished = *transcript.finished;
  std::string patch =
      std::exchange(transcript.output, {}) + finished.stdout().data();
  const bool made = finished.has_exit_code() && finished.exit_code() == 0;
  finished.mutable_stdout()->clear_data();
  if (!made) return absl::OkStatus();

  const std::string binaries =
      std::exchange(transcript.errors, {}) + finished.stderr().data();
  const bool whole =
      finished.stdout().dropped_bytes() + finished.stderr().dropped_bytes() ==
      0;
  finished.clear_stdout();
  finished.clear_stderr();
  if (!whole) {
    finished.set_exit_code(1);
    transcript.errors =
        "the patch is larger than the policy's output_head_kib and "
        "output_tail_kib allow\n";
    return absl::OkStatus();
  }
  transcript.output = DescribeLeftOut(binaries);
  // The audit reads the patch, but cannot see into its binary files.
  if (!masker.Finds(patch) && !masker.Finds(binaries) &&
      !AddsCredential(binaries)) {
    products.patch = std::move(patch);
    return absl::OkStatus();
  }
  products.held_patch = held;
  RETURN_IF_ERROR(MakeDirectories(held.parent_path()));
  return WriteFile(held, patch);
}

Path HeldPatchFile(const Path& home, const std::string& task_id) {
  return home / kDirectory / (task_id + ".patch");
}

void RemoveErasedPatches(const Path& home, LedgerApi& ledger) {
  for (const Path& file :
       ListDirectory(home / kDirectory).value_or(std::vector<Path>())) {
    if (file.extension() != ".patch" || !IsUuid(file.stem().string())) continue;
    if (TaskReader task(ledger, file.stem());
        task.Refresh().ok() &&
        std::ranges::any_of(task.trail().records(), ErasesAll)) {
      unlink(file.c_str());
    }
  }
}

}  // namespace agentvault::executor
