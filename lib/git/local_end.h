// The other end of a local repository runs on this host too. These are the
// shell commands that start it, to which Git adds the repository's path.

#ifndef LIB_GIT_LOCAL_END_H_
#define LIB_GIT_LOCAL_END_H_

#include <string>

#include "absl/status/statusor.h"
#include "lib/base/files.h"

namespace agentvault {

// It serves every ref, and the history as it was committed.
std::string LocalUploadPack();

// What it writes gets the permissions of the repository's `objects` folder.
// Under root it runs as the repository's owner, so that all of it is theirs,
// and no link that they have laid leads to a file that they may not write.
absl::StatusOr<std::string> LocalReceivePack(const Path& repository);

}  // namespace agentvault

#endif  // LIB_GIT_LOCAL_END_H_
