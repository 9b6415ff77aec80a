#ifndef SERVICES_GATEWAY_REPO_SOURCE_STORE_H_
#define SERVICES_GATEWAY_REPO_SOURCE_STORE_H_

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "lib/git/git.h"

namespace agentvault::gateway {

// Keeps each task's shallow, bare clone until the task ends. The gateway never
// checks a file out. Thread-safe.
class SourceStore {
 public:
  explicit SourceStore(Path directory) : directory_(std::move(directory)) {}

  BareRepo CloneOf(const std::string& task_id) const {
    return BareRepo(directory_ / (task_id + ".git"));
  }
  // The task's commit and perhaps its merge base, for the executor.
  Path PackOf(const std::string& task_id) const {
    return directory_ / (task_id + ".pack");
  }

  // Makes the clone and the pack from `ref`, and returns its commit's id.
  absl::StatusOr<std::string> Create(const std::string& task_id,
                                     const GitRemote& remote,
                                     const std::string& ref,
                                     uint64_t max_bytes) const;
  // Makes the pack anew, with both commits of the clone and no history.
  absl::Status PackBothSides(const std::string& task_id,
                             const std::string& commit,
                             const std::string& merge_base) const;
  // Fetches the commit again if the clone is gone, or is another gateway's.
  // `merge_base` may be empty.
  absl::StatusOr<BareRepo> Restore(const std::string& task_id,
                                   const GitRemote& remote,
                                   const std::string& commit,
                                   const std::string& merge_base,
                                   uint64_t max_bytes) const;
  void Remove(const std::string& task_id) const;

  // The tasks that have a clone or a pack, and how long ago that last changed.
  std::map<std::string, Millis> List() const;

 private:
  Path directory_;
};

// Fetches the one commit that `ref` names, which may end in "~N" or "^", and
// returns its id. InvalidArgument, naming the cause, if that cannot be done.
// A name that a user gave goes through Resolve first.
absl::StatusOr<std::string> FetchCommit(const BareRepo& clone,
                                        const GitRemote& remote,
                                        const std::string& ref,
                                        uint64_t max_bytes);

// Deepens the clone until the merge base of the two commits is certain.
struct FetchedRef {
  std::string ref;
  std::string commit;
};
absl::StatusOr<std::string> FindMergeBase(const BareRepo& clone,
                                          const GitRemote& remote,
                                          const FetchedRef& base,
                                          const FetchedRef& head,
                                          uint64_t max_bytes);

// True if that ref, as the remote has it now, still leads to that commit.
absl::StatusOr<bool> IsInHistory(const BareRepo& clone, const GitRemote& remote,
                                 const FetchedRef& wanted, uint64_t max_bytes);

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_REPO_SOURCE_STORE_H_
