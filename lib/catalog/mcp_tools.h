// The tools of the MCP servers that a chore lists.

#ifndef LIB_CATALOG_MCP_TOOLS_H_
#define LIB_CATALOG_MCP_TOOLS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agentvault/v1/chore.pb.h"

namespace agentvault {

// The exit code by which the sandbox's client says that a server's tools are
// not the pinned ones. Its output is then only their hash.
inline constexpr uint32_t kMcpToolsChanged = 86;

// What a pin calls it, and its hash, which covers its command and its listing.
std::string PinName(const v1::McpServer& server);
std::string ServerHash(const v1::McpServer& server);

// The tools of its listing, named SERVER__TOOL in what every provider takes.
absl::StatusOr<std::vector<v1::Tool>> ToolsOf(const v1::McpServer& server);

// True if that name would be of one of the chore's servers.
bool IsMcpToolName(const v1::Chore& chore, const std::string& name);

}  // namespace agentvault

#endif  // LIB_CATALOG_MCP_TOOLS_H_
