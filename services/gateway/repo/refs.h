// What a branch's, a tag's or a commit's name means. Git would guess, and would
// prefer a tag to a branch.

#ifndef SERVICES_GATEWAY_REPO_REFS_H_
#define SERVICES_GATEWAY_REPO_REFS_H_

#include <string>

#include "absl/status/statusor.h"
#include "lib/git/git.h"

namespace agentvault::gateway {

struct Revision {
  // Takes a name that may end in "~N" or "^". InvalidArgument otherwise.
  static absl::StatusOr<Revision> Parse(const std::string& text);

  std::string ToString() const;

  std::string ref;
  int generations = 0;
};

// Gives the revision a `ref` that has one meaning: "HEAD", a whole ref that the
// remote has, or a commit's id. Where a short name fits several, it is the
// branch. InvalidArgument, naming them, for any other name with two meanings,
// and for one with none.
absl::StatusOr<Revision> Resolve(const BareRepo& clone, const GitRemote& remote,
                                 const std::string& text);

// InvalidArgument unless the remote has exactly this whole ref.
absl::Status CheckRefExists(const BareRepo& clone, const GitRemote& remote,
                            const std::string& ref);

// The branch that the remote's HEAD names, or "HEAD" if it names none.
absl::StatusOr<std::string> DefaultBranch(const BareRepo& clone,
                                          const GitRemote& remote);

absl::Status NoSuchRef(const std::string& name);

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_REPO_REFS_H_
