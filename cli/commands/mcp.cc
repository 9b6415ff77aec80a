#include <unistd.h>

#include <atomic>
#include <functional>
#include <iostream>
#include <list>
#include <mutex>
#include <optional>
#include <stop_token>
#include <thread>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "cli/commands/shared_flags.h"
#include "cli/connection.h"
#include "cli/local_token.h"
#include "cli/mcp/drop_tools.h"
#include "lib/base/files.h"
#include "lib/base/json.h"
#include "lib/base/status.h"
#include "lib/mcp/http.h"
#include "lib/mcp/server.h"
#include "lib/net/http_client.h"

namespace agentvault::cli {
namespace {

constexpr size_t kMaxInFlight = 32;

// False at the end of the input. Bytes beyond the limit are read and dropped.
bool ReadLine(std::string& line) {
  line.clear();
  std::streambuf& input = *std::cin.rdbuf();
  for (int c = 0; (c = input.sbumpc()) != EOF;) {
    if (c == '\n') return true;
    if (line.size() <= mcp::kMaxMessageBytes) line += static_cast<char>(c);
  }
  return !line.empty();
}

void Write(const Json& message) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  WriteAll(STDOUT_FILENO, DumpJson(message) + "\n").IgnoreError();
}

struct Call {
  Json id;
  std::atomic<bool> done = false;
  std::jthread thread;
};

// Gives a message's answer, if it has one. `stop` says that it was cancelled.
// It is called on several threads.
using McpHandler = std::function<std::optional<Json>(
    const Json& message, const std::stop_token& stop)>;

// Serves MCP on standard input and output, until the input ends and all that it
// asked has been answered.
void ServeStdio(const McpHandler& handle) {
  std::ios::sync_with_stdio(false);
  std::list<Call> calls;
  for (std::string line; ReadLine(line);) {
    const bool too_long = line.size() > mcp::kMaxMessageBytes;
    if (!too_long && absl::StripAsciiWhitespace(line).empty()) continue;
    calls.remove_if([](const Call& call) { return call.done.load(); });
    const absl::StatusOr<Json> message =
        too_long ? absl::InvalidArgumentError(
                       "the message exceeds the limit of 32 MiB")
                 : ParseJson(line);
    if (!message.ok()) {
      Write(mcp::Error(nullptr, mcp::kParseError,
                       std::string(message.status().message())));
    } else if (TextOf(*message, "method") == "notifications/cancelled") {
      for (Call& call : calls) {
        if (call.id == Member(Member(*message, "params"), "requestId"))
          call.thread.request_stop();
      }
    } else {
      // With too many under way, the input waits for the oldest.
      if (calls.size() >= kMaxInFlight) {
        calls.front().thread.join();
        calls.pop_front();
      }
      Call& call = calls.emplace_back();
      call.id = Member(*message, "id");
      call.thread = std::jthread(
          [&handle, &call, request = *message](const std::stop_token& stop) {
            const std::optional<Json> answer = handle(request, stop);
            if (answer && !stop.stop_requested()) Write(*answer);
            call.done = true;
          });
    }
  }
  for (Call& call : calls) call.thread.join();
}

// The local token may do everything, so it is used only to create one that
// cannot approve.
absl::StatusOr<std::string> TokenForAgents(const Invocation& invocation,
                                           Connection& connection) {
  if (!invocation.settings.token.empty()) return invocation.settings.token;
  const Path file = invocation.settings.home / "keys/mcp.token";
  if (auto kept = ReadTokenFile(file); !absl::IsNotFound(kept.status()))
    return kept;
  std::string token = NewToken();
  v1::CreateTokenRequest request;
  request.set_name("mcp-" + absl::BytesToHexString(RandomBytes(4)));
  request.set_token_hash(HashId({token}));
  request.add_roles(v1::ROLE_SUBMITTER);
  RETURN_IF_ERROR(connection.ledger().CreateToken(request).status());
  RETURN_IF_ERROR(WriteFile(file, token));
  return token;
}

std::optional<Json> Forward(HttpRequest request, const Json& message,
                            const std::stop_token& stop) {
  std::ranges::move(mcp::HeadersFor(message),
                    std::back_inserter(request.headers));
  request.body = DumpJson(message);
  request.cancelled = [&stop] { return stop.stop_requested(); };
  const absl::StatusOr<HttpResponse> response = Fetch(request);
  Json answer =
      response.ok() ? ParseJson(response->body).value_or(nullptr) : nullptr;
  if (answer.contains("jsonrpc")) return answer;
  if (!message.contains("id") || (response.ok() && response->status == 202))
    return std::nullopt;
  return mcp::Error(
      Member(message, "id"), mcp::kInternalError,
      response.ok()
          ? "the gateway refused the request: " + TextOf(answer, "error")
          : absl::StrCat("the gateway cannot be reached: ",
                         response.status().message()));
}

Exit ProxyToGateway(const Invocation& invocation) {
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  ASSIGN_OR_RETURN(HttpRequest request,
                   connection->config().RequestTo("POST", "/mcp"));
  ASSIGN_OR_RETURN(const std::string token,
                   TokenForAgents(invocation, *connection));
  request.headers = {"Authorization: Bearer " + token};
  request.timeout = std::chrono::hours(2);
  request.max_response_bytes = mcp::kMaxMessageBytes;
  // Report a bad token at once, while a person is watching.
  const Json pong =
      Forward(request, {{"jsonrpc", "2.0"}, {"id", 0}, {"method", "ping"}}, {})
          .value_or(nullptr);
  if (!pong.contains("result"))
    return Invalid(TextOf(Member(pong, "error"), "message"));
  ServeStdio(std::bind_front(Forward, request));
  return kExitSuccess;
}

struct McpFlags : Flags {
  const std::string& directory =
      Option("--dir DIRECTORY", "The sender's directory", {.needs = "--drop"});
  const bool& drop = Switch("--drop", "Offer only the dead drop's tools");
};

Exit ServeMcp(const Invocation& invocation, const McpFlags& flags) {
  if (!flags.drop) return ProxyToGateway(invocation);
  const Path directory = DropDirectory(invocation, flags.directory);
  RETURN_IF_ERROR(Sender::Open(directory).status());
  const std::vector<mcp::Tool> tools = DropTools(directory);
  ServeStdio([&tools](const Json& message, const std::stop_token&) {
    return mcp::Answer(message, tools);
  });
  return kExitSuccess;
}

}  // namespace

void AddMcpCommand(Subcommand& program) {
  program.Add("mcp", "Serve MCP on stdio; its tools cannot approve", ServeMcp);
}

}  // namespace agentvault::cli
