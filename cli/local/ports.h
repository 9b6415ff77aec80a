#ifndef CLI_LOCAL_PORTS_H_
#define CLI_LOCAL_PORTS_H_

#include <optional>

#include "absl/status/status.h"
#include "lib/config/settings.h"

namespace agentvault::cli {

bool IsListening(const Address& address);

// Sets every *_ADDRESS in `environment`. HTTP gets `http_port`, and the others
// the ports just above it, or any free ones. A port of 0 picks them all. An
// address that was asked for by name and is taken is an error.
absl::Status AssignPorts(std::optional<int> http_port,
                         Environment& environment);

}  // namespace agentvault::cli

#endif  // CLI_LOCAL_PORTS_H_
