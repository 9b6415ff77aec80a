#ifndef SERVICES_EXECUTOR_SANDBOX_DOCKER_ENGINE_H_
#define SERVICES_EXECUTOR_SANDBOX_DOCKER_ENGINE_H_

#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "lib/base/files.h"
#include "lib/base/json.h"
#include "lib/base/unique_fd.h"

namespace agentvault::executor {

// The Docker Engine API, over its socket. Thread-safe once Negotiate succeeds.
class DockerEngine {
 public:
  explicit DockerEngine(Path socket) : socket_(std::move(socket)) {}

  absl::Status Negotiate();

  // 404 is NotFound, 409 is Aborted, and an engine that is down or failing is
  // Unavailable. An empty response is null.
  absl::StatusOr<Json> Call(const std::string& method, const std::string& path,
                            const Json& body = nullptr) const;

  // A socket to the container's standard streams. See StreamSplitter.
  absl::StatusOr<UniqueFd> Attach(const std::string& container) const;

 private:
  Path socket_;
  std::string prefix_;
};

// The API version to speak to an engine that gave this answer to /version.
absl::StatusOr<std::string> ChooseApiVersion(const Json& version);

// Takes apart the frames in which the engine sends a container's output.
class StreamSplitter {
 public:
  // Returns what these bytes add to standard output.
  std::string Add(absl::string_view bytes);

  // The start of standard error.
  const std::string& errors() const { return errors_; }

 private:
  std::string header_;
  size_t payload_left_ = 0;
  bool is_output_ = false;
  std::string errors_;
};

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_SANDBOX_DOCKER_ENGINE_H_
