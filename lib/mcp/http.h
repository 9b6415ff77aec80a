#ifndef LIB_MCP_HTTP_H_
#define LIB_MCP_HTTP_H_

#include <functional>
#include <string>
#include <vector>

#include "lib/mcp/server.h"

namespace agentvault::mcp {

struct HttpReply {
  int status;
  std::string body;
};

// Streamable HTTP: one POST, answered in plain JSON, with no session. `header`
// gives "" for one that is absent.
HttpReply AnswerPost(const std::function<std::string(const char*)>& header,
                     const std::string& body, const std::vector<Tool>& tools);

// What a client must send with that message, as "Name: value".
std::vector<std::string> HeadersFor(const Json& message);

}  // namespace agentvault::mcp

#endif  // LIB_MCP_HTTP_H_
