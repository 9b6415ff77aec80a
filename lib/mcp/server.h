#ifndef LIB_MCP_SERVER_H_
#define LIB_MCP_SERVER_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "lib/base/json.h"

namespace agentvault::mcp {

inline constexpr size_t kMaxMessageBytes = size_t{32} << 20;
inline constexpr const char* kModernVersion = "2026-07-28";
inline constexpr const char* kVersionKey =
    "io.modelcontextprotocol/protocolVersion";

enum ErrorCode : int16_t {
  kParseError = -32700,
  kInvalidRequest = -32600,
  kNoSuchMethod = -32601,
  kInvalidParams = -32602,
  kInternalError = -32603,
  kHeaderMismatch = -32020,
  kUnsupportedVersion = -32022,
};

struct Parameter {
  const char* name;
  // "string", "integer", or "array", which is of strings.
  const char* type;
  const char* description;
  bool required = false;
};

struct Tool {
  const char* name;
  const char* description;
  std::vector<Parameter> parameters;
  bool read_only;
  // The arguments have their types. It returns an object, in which the server
  // masks credentials. A tool that cuts a text must mask it first.
  std::function<absl::StatusOr<Json>(const Json& arguments)> call;
  // Its result can hold text from a sandbox, a model or a repository.
  bool untrusted = true;
};

// Answers one JSON-RPC message of either era. It keeps no state, so each
// request says which era it is of. Nothing for a notification or a response.
std::optional<Json> Answer(const Json& message, const std::vector<Tool>& tools);

Json Error(const Json& id, int code, const std::string& message);
// The version in its `_meta`, which only a modern request has. Else null.
const Json& ModernVersionOf(const Json& message);
bool IsLegacyVersion(const std::string& version);

}  // namespace agentvault::mcp

#endif  // LIB_MCP_SERVER_H_
