#ifndef CLI_INVOCATION_H_
#define CLI_INVOCATION_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "cli/console.h"

namespace agentvault::cli {

// How much of ./.env a command takes. Most take only AGENT_VAULT_HOME, so that
// a stranger's checkout cannot point a command, and its token, at their server.
enum class Dotenv : uint8_t { kNothing, kHomeOnly, kAll };

absl::StatusOr<Invocation> ReadInvocation(Dotenv scope, bool json);

}  // namespace agentvault::cli

#endif  // CLI_INVOCATION_H_
