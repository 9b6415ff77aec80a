#ifndef SERVICES_EXECUTOR_SANDBOX_ENVIRONMENT_VOLUMES_H_
#define SERVICES_EXECUTOR_SANDBOX_ENVIRONMENT_VOLUMES_H_

#include <set>
#include <string>

#include "absl/status/statusor.h"

namespace agentvault::executor {

// Where a back end keeps what is mounted at /env. A volume belongs to one
// executor and outlasts it. Only sandboxes look inside. Thread-safe.
class EnvironmentVolumes {
 public:
  virtual ~EnvironmentVolumes() = default;

  // What marks this executor's volumes.
  virtual std::string instance() const = 0;

  virtual absl::Status MakeEnvironment(const std::string& volume) = 0;
  // OutOfRange unless it is the one that MakeEnvironment made.
  virtual absl::Status CheckEnvironment(const std::string& volume) = 0;
  virtual absl::StatusOr<std::set<std::string>> ListEnvironments() = 0;
  // Aborted while a sandbox has it.
  virtual absl::Status RemoveEnvironment(const std::string& volume) = 0;
};

inline absl::Status EnvironmentIsGone() {
  return absl::OutOfRangeError(
      "the task's environment was removed from its executor's disk");
}

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_SANDBOX_ENVIRONMENT_VOLUMES_H_
