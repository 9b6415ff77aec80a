#include "cli/mcp/stdio.h"

#include <unistd.h>

#include <atomic>
#include <iostream>
#include <list>
#include <mutex>
#include <thread>

#include "absl/strings/ascii.h"
#include "lib/base/files.h"
#include "lib/mcp/server.h"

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

}  // namespace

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

}  // namespace agentvault::cli
