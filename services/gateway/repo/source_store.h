#ifndef SERVICES_GATEWAY_REPO_SOURCE_STORE_H_
#define SERVICES_GATEWAY_REPO_SOURCE_STORE_H_

#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "lib/base/files.h"

namespace agentvault::gateway {

// Keeps the one commit of a repository that a task works on, as a Git pack,
// until the task ends. The gateway never checks a file out. Thread-safe.
class SourceStore {
 public:
  explicit SourceStore(Path directory) : directory_(std::move(directory)) {}

  // Returns the commit's id. `repo` is an absolute path or a file:// URL, and
  // an empty `head` means HEAD. InvalidArgument if Git cannot read it.
  absl::StatusOr<std::string> Fetch(const std::string& task_id,
                                    const std::string& repo,
                                    const std::string& head) const;

  Path PackOf(const std::string& task_id) const;
  void Remove(const std::string& task_id) const;

 private:
  Path directory_;
};

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_REPO_SOURCE_STORE_H_
