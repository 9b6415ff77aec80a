#ifndef CLI_INVOCATION_H_
#define CLI_INVOCATION_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "cli/console.h"

namespace agentvault::cli {

// Which settings a command needs. A mistake in any other does not stop it.
enum class Needs : uint8_t {
  kNothing,
  kHome,    // Only AGENT_VAULT_HOME.
  kClient,  // Also how to reach the services.
  kImage,   // The home, and what the sandbox image is made with.
  kAll,
};

// `env_file` is what --env-file gave, if anything.
absl::StatusOr<Invocation> ReadInvocation(Needs needs, Environment environment,
                                          const Path& env_file, bool json);

}  // namespace agentvault::cli

#endif  // CLI_INVOCATION_H_
