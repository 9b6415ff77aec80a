#include "services/gateway/repo/source_store.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "services/gateway/repo/refs.h"

namespace agentvault::gateway {
namespace {

constexpr int kDeepest = 1 << 21;

bool IsUnknownRef(const absl::Status& fetched) {
  return absl::StrContains(fetched.message(), "couldn't find remote ref") ||
         absl::StrContains(fetched.message(), "not our ref");
}

absl::Status Explain(const absl::Status& fetched, const std::string& ref,
                     uint64_t max_bytes) {
  if (fetched.ok()) return fetched;
  if (absl::IsOutOfRange(fetched)) {
    return Invalid(
        "the repository is larger than max_repo_mib in gateway.toml, which is ",
        max_bytes >> 20);
  }
  if (IsUnknownRef(fetched)) return NoSuchRef(ref);
  if (absl::IsResourceExhausted(fetched)) return fetched;
  return Invalid("the repository cannot be read: ", fetched.message());
}

// True if the clone lacks some of the history in this range of commits.
absl::StatusOr<bool> IsCut(const BareRepo& clone, const std::string& range) {
  const std::set<std::string> cuts = absl::StrSplit(
      ReadFile(clone.directory() / "shallow", 16 << 20).value_or(""), '\n',
      absl::SkipEmpty());
  ASSIGN_OR_RETURN(const std::string roots,
                   clone.Run({{"rev-list", "--max-parents=0", range}}));
  return std::ranges::any_of(cuts, [&](const std::string& cut) {
    return absl::StrContains(roots, cut);
  });
}

}  // namespace

absl::StatusOr<std::string> FetchCommit(const BareRepo& clone,
                                        const GitRemote& remote,
                                        const std::string& ref,
                                        uint64_t max_bytes) {
  ASSIGN_OR_RETURN(const Revision revision, Revision::Parse(ref));
  RETURN_IF_ERROR(Explain(
      clone.Fetch(remote, {absl::StrCat("--depth=", revision.generations + 1)},
                  {revision.ref}, max_bytes),
      revision.ref, max_bytes));
  absl::StatusOr<std::string> commit = clone.Line(
      {{"rev-parse", "--verify",
        absl::StrCat("FETCH_HEAD~", revision.generations, "^{commit}")}});
  if (absl::IsResourceExhausted(commit.status())) return commit;
  if (!commit.ok())
    return Invalid("'", OneLine(ref, 80), "' does not name a commit");
  // A ref tells the next fetch what is here already.
  RETURN_IF_ERROR(
      clone.Run({{"update-ref", "refs/task/" + *commit, *commit}}).status());
  return commit;
}

absl::StatusOr<std::string> FindMergeBase(const BareRepo& clone,
                                          const GitRemote& remote,
                                          const FetchedRef& base,
                                          const FetchedRef& head,
                                          uint64_t max_bytes) {
  ASSIGN_OR_RETURN(const Revision older, Revision::Parse(base.ref));
  ASSIGN_OR_RETURN(const Revision newer, Revision::Parse(head.ref));
  for (int depth = 8;; depth *= 8) {
    // Behind a cut, a nearer ancestor could be hidden.
    ASSIGN_OR_RETURN(const bool is_cut,
                     IsCut(clone, base.commit + "..." + head.commit));
    if (!is_cut || depth > kDeepest) break;
    const int reach = depth + std::max(older.generations, newer.generations);
    RETURN_IF_ERROR(
        Explain(clone.Fetch(remote, {absl::StrCat("--depth=", reach)},
                            {older.ref, newer.ref}, max_bytes),
                older.ref, max_bytes));
  }
  absl::StatusOr<std::string> found =
      clone.Line({{"merge-base", base.commit, head.commit}});
  if (found.ok()) return found;
  return Invalid("'", OneLine(base.ref, 80), "' and '", OneLine(head.ref, 80),
                 "' have no history in common");
}

absl::StatusOr<bool> IsInHistory(const BareRepo& clone, const GitRemote& remote,
                                 const FetchedRef& wanted, uint64_t max_bytes) {
  ASSIGN_OR_RETURN(const Revision revision, Revision::Parse(wanted.ref));
  for (int depth = 1; depth <= kDeepest; depth *= 8) {
    const absl::Status fetched = clone.Fetch(
        remote, {absl::StrCat("--depth=", depth)}, {revision.ref}, max_bytes);
    if (IsUnknownRef(fetched)) break;
    RETURN_IF_ERROR(Explain(fetched, revision.ref, max_bytes));
    if (clone
            .Run({{"merge-base", "--is-ancestor", wanted.commit, "FETCH_HEAD"}})
            .ok())
      return true;
    ASSIGN_OR_RETURN(const bool is_cut, IsCut(clone, "FETCH_HEAD"));
    if (!is_cut) break;
  }
  return false;
}

absl::StatusOr<std::string> SourceStore::Create(const std::string& task_id,
                                                const GitRemote& remote,
                                                const std::string& ref,
                                                uint64_t max_bytes) const {
  const BareRepo clone = CloneOf(task_id);
  RETURN_IF_ERROR(clone.Init());
  ASSIGN_OR_RETURN(std::string commit,
                   FetchCommit(clone, remote, ref, max_bytes));
  // The first fetch's pack is whole, and holds no more than it must.
  ASSIGN_OR_RETURN(const std::vector<Path> files,
                   ListDirectory(clone.directory() / "objects/pack"));
  const auto pack = std::ranges::find(files, ".pack", &Path::extension);
  if (pack == files.end())
    return absl::InternalError("git fetch wrote no pack file");
  if (link(pack->c_str(), PackOf(task_id).c_str()) != 0)
    return SystemError("cannot store the pack file");
  return commit;
}

absl::Status SourceStore::PackBothSides(const std::string& task_id,
                                        const std::string& commit,
                                        const std::string& merge_base) const {
  const BareRepo clone = CloneOf(task_id);
  ASSIGN_OR_RETURN(
      const std::string objects,
      clone.Run({{"rev-list", "--objects", "--no-walk", commit, merge_base}}));
  const std::string prefix = clone.directory() / "sides";
  // With no window, it copies what is stored and searches for no delta.
  ASSIGN_OR_RETURN(const std::string hash,
                   clone.Line({.arguments = {"pack-objects", "--quiet",
                                             "--window=0", prefix},
                               .input = objects}));
  const std::string made = absl::StrCat(prefix, "-", hash, ".pack");
  if (rename(made.c_str(), PackOf(task_id).c_str()) == 0)
    return absl::OkStatus();
  return SystemError("cannot store the pack file");
}

absl::StatusOr<BareRepo> SourceStore::Restore(const std::string& task_id,
                                              const GitRemote& remote,
                                              const std::string& commit,
                                              const std::string& merge_base,
                                              uint64_t max_bytes) const {
  if (!Exists(PackOf(task_id)) || !Exists(CloneOf(task_id).directory())) {
    Remove(task_id);
    RETURN_IF_ERROR(Create(task_id, remote, commit, max_bytes).status());
    if (merge_base.empty()) return CloneOf(task_id);
    absl::Status packed =
        FetchCommit(CloneOf(task_id), remote, merge_base, max_bytes).status();
    if (packed.ok()) packed = PackBothSides(task_id, commit, merge_base);
    if (!packed.ok()) Remove(task_id);
    RETURN_IF_ERROR(packed);
  }
  return CloneOf(task_id);
}

std::map<std::string, Millis> SourceStore::List() const {
  std::map<std::string, Millis> ages;
  for (const Path& path :
       ListDirectory(directory_).value_or(std::vector<Path>())) {
    std::error_code gone;
    const auto changed = std::filesystem::last_write_time(path, gone);
    if (gone) continue;
    // The clone comes before its pack, and is the one that changes.
    ages.emplace(path.stem(), std::chrono::duration_cast<Millis>(
                                  std::chrono::file_clock::now() - changed));
  }
  return ages;
}

void SourceStore::Remove(const std::string& task_id) const {
  unlink(PackOf(task_id).c_str());
  RemoveTree(CloneOf(task_id).directory()).IgnoreError();
}

}  // namespace agentvault::gateway
