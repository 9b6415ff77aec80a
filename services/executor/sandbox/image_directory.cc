#include "services/executor/sandbox/image_directory.h"

#include <poll.h>
#include <sys/inotify.h>

#include "lib/base/status.h"
#include "lib/crypto/tree_digest.h"

namespace agentvault::executor {

absl::StatusOr<std::string> ImageDirectory::Digest() {
  const std::scoped_lock lock(mutex_);
  pollfd changed = {changes_.get(), POLLIN, 0};
  if (changes_.valid() && poll(&changed, 1, 0) == 0) return digest_;
  changes_.Reset();
  if (!Exists(root_)) {
    return Precondition("there is no image at ", root_.string(),
                        "; run scripts/build or agent-vault-image");
  }
  UniqueFd watcher(inotify_init1(IN_CLOEXEC));
  bool watching = true;
  ASSIGN_OR_RETURN(digest_, TreeDigest(root_, [&](const Path& directory) {
                     watching &= inotify_add_watch(
                                     watcher.get(), directory.c_str(),
                                     IN_MODIFY | IN_ATTRIB | IN_CLOSE_WRITE |
                                         IN_CREATE | IN_DELETE | IN_MOVE |
                                         IN_MOVE_SELF | IN_DELETE_SELF) >= 0;
                   }));
  // Out of watches, it is hashed every time.
  if (watching) changes_ = std::move(watcher);
  return digest_;
}

}  // namespace agentvault::executor
