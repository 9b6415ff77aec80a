#ifndef LIB_NET_HTTP_CLIENT_H_
#define LIB_NET_HTTP_CLIENT_H_

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "lib/base/time.h"

namespace agentvault {

struct HttpResponse;

// Keeps connections open between calls, which saves each a handshake.
// Thread-safe.
class HttpConnections {
 public:
  // A libcurl handle, which holds its connection.
  using Handle = std::unique_ptr<void, void (*)(void*)>;

  // Null if none is idle.
  Handle Take();
  void PutBack(Handle handle);

 private:
  std::mutex mutex_;
  std::vector<Handle> idle_;
};

struct HttpRequest {
  std::string method = "GET";
  std::string url;
  // "Name: value".
  std::vector<std::string> headers = {};
  std::string body = {};
  std::string content_type = "application/json";
  // If set, the URL's host is not resolved.
  std::string unix_socket = {};
  // In place of the system's roots.
  std::string ca_file = {};
  Millis timeout = std::chrono::seconds(30);
  // If set, the call also fails once no byte has moved for this long.
  Millis idle_timeout = Millis(0);
  // If set, a response whose body breaks off is returned, with `cut_off`.
  bool keeps_partial_body = false;
  size_t max_response_bytes = size_t{16} << 20;
  // Polled about once a second.
  std::function<bool()> cancelled = {};
  // If set, they see the status and the headers, and then each piece of the
  // body, as these arrive. The response is still returned whole.
  std::function<void(const HttpResponse&)> on_head = {};
  std::function<void(absl::string_view)> on_body = {};
  HttpConnections* connections = nullptr;
};

struct HttpResponse {
  // "" if there is none. `name` is in lower case.
  std::string Header(const std::string& name) const;

  int status = 0;
  std::map<std::string, std::string> headers;
  std::string body;
  // Why the body is not whole, or "".
  std::string cut_off = {};
};

// Any HTTP status is a response. It follows no redirect, so a credential goes
// only where it was sent. Unavailable if no response came, Cancelled, or
// OutOfRange if the response is too long. Thread-safe.
absl::StatusOr<HttpResponse> Fetch(const HttpRequest& request);

// For one part of a URL's path or query.
std::string UrlEscape(const std::string& text);

// Where a link on the page `base` leads. "" if that is no URL.
std::string ResolveUrl(const std::string& base, const std::string& link);

}  // namespace agentvault

#endif  // LIB_NET_HTTP_CLIENT_H_
