#ifndef CLI_MCP_STDIO_H_
#define CLI_MCP_STDIO_H_

#include <functional>
#include <optional>
#include <stop_token>

#include "lib/base/json.h"

namespace agentvault::cli {

// Gives a message's answer, if it has one. `stop` says that it was cancelled.
// It is called on several threads.
using McpHandler = std::function<std::optional<Json>(
    const Json& message, const std::stop_token& stop)>;

// Serves MCP on standard input and output, until the input ends and all that it
// asked has been answered.
void ServeStdio(const McpHandler& handle);

}  // namespace agentvault::cli

#endif  // CLI_MCP_STDIO_H_
