#ifndef CLI_MCP_DROP_TOOLS_H_
#define CLI_MCP_DROP_TOOLS_H_

#include <vector>

#include "lib/base/files.h"
#include "lib/mcp/server.h"

namespace agentvault::cli {

// For a supervised agent at the sender's directory. None of them signs
// anything, and none shows a note that is held.
std::vector<mcp::Tool> DropTools(const Path& directory);

}  // namespace agentvault::cli

#endif  // CLI_MCP_DROP_TOOLS_H_
