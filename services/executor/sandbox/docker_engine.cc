#include "services/executor/sandbox/docker_engine.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/net/http_client.h"
#include "services/executor/warden/frames.h"

namespace agentvault::executor {
namespace {

// Docker 20.10 speaks the first, and our requests are written against the
// second.
constexpr int kOldestMinor = 41;
constexpr int kPreferredMinor = 44;

int MinorOf(absl::string_view version) {
  int minor = 0;
  return absl::ConsumePrefix(&version, "1.") &&
                 absl::SimpleAtoi(version, &minor)
             ? minor
             : 0;
}

}  // namespace

absl::StatusOr<std::string> ChooseApiVersion(const Json& version) {
  const int newest = MinorOf(TextOf(version, "ApiVersion"));
  if (newest < kOldestMinor) {
    return Precondition("Docker's API version is '",
                        OneLine(TextOf(version, "ApiVersion")),
                        "'; 1.41 (Docker 20.10) or later is needed");
  }
  return absl::StrCat("1.",
                      std::max(std::min(newest, kPreferredMinor),
                               MinorOf(TextOf(version, "MinAPIVersion"))));
}

absl::Status DockerEngine::Negotiate() {
  prefix_.clear();
  ASSIGN_OR_RETURN(const Json offered, Call("GET", "/version"));
  ASSIGN_OR_RETURN(const std::string version, ChooseApiVersion(offered));
  prefix_ = "/v" + version;
  return absl::OkStatus();
}

absl::StatusOr<Json> DockerEngine::Call(const std::string& method,
                                        const std::string& path,
                                        const Json& body) const {
  const absl::StatusOr<HttpResponse> response =
      Fetch({.method = method,
             .url = absl::StrCat("http://docker", prefix_, path),
             .body = body.is_null() ? "" : DumpJson(body),
             .unix_socket = socket_,
             .timeout = std::chrono::seconds(60)});
  if (!response.ok()) {
    return Unavailable("Docker cannot be reached at ", socket_.string(), ": ",
                       response.status().message());
  }
  Json answer = ParseJson(response->body).value_or(nullptr);
  if (response->status < 300) return answer;
  const std::string message = absl::StrCat(
      "Docker answered ", response->status, ": ",
      OneLine(answer.is_null() ? response->body : TextOf(answer, "message")));
  if (response->status == 404) return absl::NotFoundError(message);
  if (response->status == 409) return absl::AbortedError(message);
  return response->status >= 500 ? Unavailable(message) : Precondition(message);
}

// libcurl cannot hand over a connection once HTTP has been upgraded on it.
absl::StatusOr<UniqueFd> DockerEngine::Attach(
    const std::string& container) const {
  UniqueFd stream(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_un address = {};
  address.sun_family = AF_UNIX;
  socket_.string().copy(address.sun_path, sizeof address.sun_path - 1);
  const timeval patience = {.tv_sec = 30, .tv_usec = 0};
  setsockopt(stream.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  if (connect(stream.get(), reinterpret_cast<sockaddr*>(&address),
              sizeof address) != 0 ||
      !WriteAll(stream.get(),
                absl::StrCat(
                    "POST ", prefix_, "/containers/", container,
                    "/attach?stream=1&stdin=1&stdout=1&stderr=1 HTTP/1.1\r\n"
                    "Host: docker\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n"
                    "Content-Length: 0\r\n\r\n"))
           .ok()) {
    return Unavailable("Docker cannot be reached at ", socket_.string());
  }
  // A byte at a time, so as to take nothing that follows the headers.
  std::string headers;
  for (char byte = 0; !absl::EndsWith(headers, "\r\n\r\n") &&
                      headers.size() < 4096 &&
                      read(stream.get(), &byte, 1) == 1;) {
    headers += byte;
  }
  if (!absl::StartsWith(headers, "HTTP/1.1 101") &&
      !absl::StartsWith(headers, "HTTP/1.1 200")) {
    return Unavailable("Docker refused to attach to the container: ",
                       OneLine(headers, 80));
  }
  return stream;
}

std::string StreamSplitter::Add(absl::string_view bytes) {
  constexpr size_t kHeaderSize = 8;
  constexpr size_t kMaxErrorBytes = 2000;
  std::string output;
  while (!bytes.empty()) {
    const absl::string_view piece = bytes.substr(
        0, payload_left_ > 0 ? payload_left_ : kHeaderSize - header_.size());
    bytes.remove_prefix(piece.size());
    if (payload_left_ > 0) {
      payload_left_ -= piece.size();
      if (is_output_ || errors_.size() < kMaxErrorBytes) {
        absl::StrAppend(is_output_ ? &output : &errors_, piece);
      }
      continue;
    }
    absl::StrAppend(&header_, piece);
    if (header_.size() == kHeaderSize) {
      is_output_ = header_[0] <= 1;
      payload_left_ = warden::ReadBigEndian32(header_.substr(4));
      header_.clear();
    }
  }
  return output;
}

}  // namespace agentvault::executor
