// Reads and makes trees in a bare clone. No file is ever checked out.

#ifndef SERVICES_GATEWAY_REPO_TREES_H_
#define SERVICES_GATEWAY_REPO_TREES_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agentvault/v1/publish.pb.h"
#include "lib/git/git.h"

namespace agentvault::gateway {

// For a failure that is worth waiting out. ResourceExhausted, which is a full
// disk, stays as it is, and any other error becomes Unavailable.
absl::Status AsTransient(const absl::Status& status);

// InvalidArgument if it is larger than a context may be.
absl::StatusOr<std::string> DiffOf(const BareRepo& clone,
                                   const std::string& base,
                                   const std::string& head);

// A line for each submodule and Git LFS file, up to 50 of each.
absl::StatusOr<std::vector<std::string>> ListNotFetched(
    const BareRepo& clone, const std::string& commit);

// Applies the patch to a temporary index, and returns the id of its tree.
// InvalidArgument only if Git refuses the patch itself.
absl::StatusOr<std::string> ApplyPatch(const BareRepo& clone,
                                       const std::string& base,
                                       const std::string& patch);
absl::StatusOr<v1::TreeDiff> DescribeTree(const BareRepo& clone,
                                          const std::string& base,
                                          const std::string& tree);

// The tree that `onto` would have with the change from `base` to `tree`. It
// fails if both change the same line, but not if they change neighbours.
absl::StatusOr<std::string> Rebase(const BareRepo& clone,
                                   const std::string& base,
                                   const std::string& tree,
                                   const std::string& onto);

// The same arguments always give the same id, so that a retry knows its own
// work. `time` is RFC 3339.
absl::StatusOr<std::string> MakeCommit(const BareRepo& clone,
                                       const std::string& base,
                                       const std::string& tree,
                                       const std::string& message,
                                       const std::string& time);

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_REPO_TREES_H_
