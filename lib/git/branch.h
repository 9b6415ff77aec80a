#ifndef LIB_GIT_BRANCH_H_
#define LIB_GIT_BRANCH_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "lib/git/git.h"

namespace agentvault {

// One branch of a remote, which is read and added to through a bare clone that
// lasts. One thread at a time.
class RemoteBranch {
 public:
  RemoteBranch(BareRepo clone, GitRemote remote, std::string name)
      : clone_(std::move(clone)),
        remote_(std::move(remote)),
        name_(std::move(name)) {}

  // Its tip, or "" if there is no such branch. Unavailable if the remote cannot
  // be read.
  absl::StatusOr<std::string> Fetch(uint64_t max_bytes) const;
  // Never by force. Aborted if the remote does not take it.
  absl::Status Push(const std::string& commit) const;

  // A commit with the first parent's files, and these by their paths.
  absl::StatusOr<std::string> Commit(
      const std::vector<std::string>& parents,
      const std::map<std::string, std::string>& files,
      const std::string& message) const;
  // OutOfRange if it is longer than `max_bytes`.
  absl::StatusOr<std::string> Read(const std::string& blob,
                                   uint64_t max_bytes) const;
  bool Has(const std::string& commit) const;
  bool IsAncestor(const std::string& older, const std::string& newer) const;
  const BareRepo& clone() const { return clone_; }

 private:
  BareRepo clone_;
  GitRemote remote_;
  std::string name_;
};

}  // namespace agentvault

#endif  // LIB_GIT_BRANCH_H_
