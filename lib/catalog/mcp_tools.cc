#include "lib/catalog/mcp_tools.h"

#include <algorithm>

#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/crypto/crypto.h"
#include "re2/re2.h"

namespace agentvault {

std::string PinName(const v1::McpServer& server) {
  return "mcp/" + server.name();
}

std::string ServerHash(const v1::McpServer& server) {
  return HashId({ToStoredJson(server)});
}

absl::StatusOr<std::vector<v1::Tool>> ToolsOf(const v1::McpServer& server) {
  ASSIGN_OR_RETURN(const Json listing, ParseJson(server.listing()));
  if (!listing.is_array() || listing.size() > 100 ||
      server.listing().size() > size_t{256} << 10) {
    return Invalid(
        "the MCP server '", server.name(),
        "' must list its tools as an array of at most 100 tools and 256 KiB");
  }
  std::vector<v1::Tool> tools;
  for (const Json& listed : listing) {
    std::string name = server.name() + "__" + TextOf(listed, "name");
    RE2::GlobalReplace(&name, R"([^\w-])", "_");
    name.resize(std::min<size_t>(name.size(), 64));
    if (std::ranges::count(tools, name, &v1::Tool::name) > 0 ||
        !Member(listed, "inputSchema").is_object()) {
      return Invalid("the MCP tool '", name,
                     "' needs a unique name and an inputSchema");
    }
    v1::Tool& tool = tools.emplace_back();
    tool.set_name(name);
    tool.set_description(TextOf(listed, "description"));
    tool.set_mcp_server(server.name());
    tool.set_mcp_tool(TextOf(listed, "name"));
    tool.set_input_schema(DumpJson(Member(listed, "inputSchema")));
  }
  return tools;
}

bool IsMcpToolName(const v1::Chore& chore, const std::string& name) {
  return std::ranges::any_of(chore.mcp_servers(),
                             [&name](const v1::McpServer& server) {
                               return name.starts_with(server.name() + "__");
                             });
}

}  // namespace agentvault
