// What a step's container is made with, and the check that the engine took it.

#ifndef SERVICES_EXECUTOR_SANDBOX_CONTAINER_CONFIG_H_
#define SERVICES_EXECUTOR_SANDBOX_CONTAINER_CONFIG_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "lib/base/json.h"
#include "services/executor/sandbox/backend.h"

namespace agentvault::executor {

inline constexpr const char* kInstanceLabel = "agent-vault.executor";
// In place of that, on an environment's volume. One that the engine makes by
// itself, for a mount of a volume that was pruned, does not get it.
inline constexpr const char* kEnvironmentLabel = "agent-vault.environments";

std::vector<std::string> VolumesOf(const std::string& workspace);
inline constexpr const char* kEnvironmentPrefix = "agent-vault-env-";

// The body of POST /containers/create. It leaves out the limits that `host`
// cannot enforce.
Json ContainerConfig(const SandboxSpec& spec, const std::string& workspace,
                     const std::string& instance, const HostFacts& host);

// The engine silently ignores a setting that it does not know, and drops one
// that it cannot apply. FailedPrecondition, naming the first that `inspected`
// does not have as asked, or anything that it has besides that would weaken it.
absl::Status CheckContainerConfig(const Json& config, const Json& inspected);

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_SANDBOX_CONTAINER_CONFIG_H_
