#ifndef SERVICES_EXECUTOR_SANDBOX_IMAGE_DIRECTORY_H_
#define SERVICES_EXECUTOR_SANDBOX_IMAGE_DIRECTORY_H_

#include <mutex>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "lib/base/files.h"
#include "lib/base/unique_fd.h"

namespace agentvault::executor {

// An unpacked image, for bubblewrap. Hashing it takes too long to do for each
// step, so it is hashed again only when the kernel reports a change in it.
// Thread-safe.
class ImageDirectory {
 public:
  explicit ImageDirectory(Path root) : root_(std::move(root)) {}

  absl::StatusOr<std::string> Digest();

 private:
  const Path root_;
  std::mutex mutex_;
  UniqueFd changes_;
  std::string digest_;
};

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_SANDBOX_IMAGE_DIRECTORY_H_
