#include "lib/mcp/http.h"

#include "absl/strings/escaping.h"
#include "absl/strings/strip.h"
#include "lib/base/text.h"

namespace agentvault::mcp {
namespace {

// The headers that repeat a modern request's body, for proxies to route by.
std::vector<std::pair<const char*, std::string>> Mirrored(const Json& message) {
  const Json& version = ModernVersionOf(message);
  if (!version.is_string()) return {};
  std::vector<std::pair<const char*, std::string>> headers = {
      {"MCP-Protocol-Version", version},
      {"Mcp-Method", TextOf(message, "method")}};
  if (TextOf(message, "method") == "tools/call")
    headers.emplace_back("Mcp-Name", TextOf(Member(message, "params"), "name"));
  return headers;
}

std::string Unwrap(absl::string_view value) {
  std::string plain;
  absl::string_view inner = value;
  return absl::ConsumePrefix(&inner, "=?base64?") &&
                 absl::ConsumeSuffix(&inner, "?=") &&
                 absl::Base64Unescape(inner, &plain)
             ? plain
             : std::string(value);
}

HttpReply Reply(int status, const Json& body) {
  return {status, DumpJson(body)};
}

}  // namespace

HttpReply AnswerPost(const std::function<std::string(const char*)>& header,
                     const std::string& body, const std::vector<Tool>& tools) {
  const absl::StatusOr<Json> message = ParseJson(body);
  if (!message.ok()) {
    return Reply(400, Error(nullptr, kParseError,
                            std::string(message.status().message())));
  }
  const Json& id = Member(*message, "id");
  for (const auto& [name, value] : Mirrored(*message)) {
    if (!id.is_null() && Unwrap(header(name)) != value) {
      return Reply(
          400, Error(id, kHeaderMismatch,
                     std::string(name) +
                         " is missing, or does not match the request's body"));
    }
  }
  const std::string version = header("MCP-Protocol-Version");
  const bool modern = !ModernVersionOf(*message).is_null();
  if (!modern && !id.is_null() && !version.empty() &&
      !IsLegacyVersion(version)) {
    return Reply(400, Error(id, kInvalidParams,
                            "a request of version " + OneLine(version, 40) +
                                " is not supported, or lacks its _meta"));
  }
  const std::optional<Json> answer = Answer(*message, tools);
  if (!answer) return {202, ""};
  const Json& code = Member(Member(*answer, "error"), "code");
  // To a legacy client, 404 would mean that its session has expired.
  if (code.is_null() || (!modern && code != kInvalidRequest))
    return Reply(200, *answer);
  return Reply(code == kNoSuchMethod ? 404 : 400, *answer);
}

std::vector<std::string> HeadersFor(const Json& message) {
  std::vector<std::string> headers;
  for (const auto& [name, value] : Mirrored(message)) {
    headers.push_back(std::string(name) + ": =?base64?" +
                      absl::Base64Escape(value) + "?=");
  }
  return headers;
}

}  // namespace agentvault::mcp
