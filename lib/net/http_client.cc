#include "lib/net/http_client.h"

#include <array>
#include <memory>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "curl/curl.h"
#include "lib/base/status.h"
#include "lib/base/text.h"

namespace agentvault {
namespace {

using CurlLong =
    long;  // NOLINT(google-runtime-int): libcurl's options take it.

struct Transfer {
  const HttpRequest& request;
  CURL* curl;
  HttpResponse response;
  curl_off_t moved_bytes = 0;
  Clock::time_point moved_at = Clock::now();
  bool went_idle = false;
};

size_t OnBody(char* data, size_t /*one*/, size_t size, void* context) {
  auto& transfer = *static_cast<Transfer*>(context);
  std::string& body = transfer.response.body;
  if (body.size() + size > transfer.request.max_response_bytes) return 0;
  body.append(data, size);
  if (transfer.request.on_body) transfer.request.on_body({data, size});
  return size;
}

int StatusOf(CURL* curl) {
  CurlLong status = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  return static_cast<int>(status);
}

size_t OnHeader(char* data, size_t /*one*/, size_t size, void* context) {
  constexpr size_t kMaxHeaders = 200;
  auto& transfer = *static_cast<Transfer*>(context);
  // An empty line ends the head of an interim response too, and any trailers.
  if (size <= 2 && transfer.response.status < 200) {
    transfer.response.status = StatusOf(transfer.curl);
    if (transfer.request.on_head && transfer.response.status >= 200)
      transfer.request.on_head(transfer.response);
  }
  auto& headers = transfer.response.headers;
  const std::pair<absl::string_view, absl::string_view> field =
      absl::StrSplit(absl::string_view(data, size), absl::MaxSplits(':', 1));
  headers[absl::AsciiStrToLower(field.first)] =
      std::string(absl::StripAsciiWhitespace(field.second));
  return headers.size() > kMaxHeaders ? 0 : size;
}

int OnProgress(void* context, curl_off_t /*to_receive*/, curl_off_t received,
               curl_off_t /*to_send*/, curl_off_t sent) {
  auto& transfer = *static_cast<Transfer*>(context);
  const HttpRequest& request = transfer.request;
  if (std::exchange(transfer.moved_bytes, received + sent) != received + sent)
    transfer.moved_at = Clock::now();
  transfer.went_idle = request.idle_timeout > Millis(0) &&
                       Clock::now() - transfer.moved_at > request.idle_timeout;
  const bool cancelled = request.cancelled && request.cancelled();
  return transfer.went_idle || cancelled ? 1 : 0;
}

}  // namespace

std::string HttpResponse::Header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

HttpConnections::Handle HttpConnections::Take() {
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) return {nullptr, curl_easy_cleanup};
  Handle handle = std::move(idle_.back());
  idle_.pop_back();
  return handle;
}

void HttpConnections::PutBack(Handle handle) {
  curl_easy_reset(handle.get());
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(handle));
}

absl::StatusOr<HttpResponse> Fetch(const HttpRequest& request) {
  static const CURLcode kStarted = curl_global_init(CURL_GLOBAL_DEFAULT);
  HttpConnections::Handle handle(nullptr, curl_easy_cleanup);
  if (request.connections != nullptr) handle = request.connections->Take();
  if (!handle) handle.reset(curl_easy_init());
  if (kStarted != CURLE_OK || !handle) {
    return Unavailable("libcurl could not be initialized");
  }
  CURL* curl = handle.get();

  // An empty Expect saves a round trip that some servers never finish.
  const std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(
      curl_slist_append(nullptr, "Expect:"), curl_slist_free_all);
  for (const std::string& header : request.headers) {
    curl_slist_append(headers.get(), header.c_str());
  }
  if (request.method == "POST") {
    curl_slist_append(headers.get(),
                      ("Content-Type: " + request.content_type).c_str());
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.data());
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE,
                     static_cast<curl_off_t>(request.body.size()));
  }
  if (request.unix_socket.empty()) {
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, CurlLong{10'000});
    // A proxy's loopback is not ours.
    if (IsLoopbackUrl(request.url)) {
      curl_easy_setopt(curl, CURLOPT_PROXY, "");
    }
  } else {
    curl_easy_setopt(curl, CURLOPT_UNIX_SOCKET_PATH,
                     request.unix_socket.c_str());
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
  }
  if (!request.ca_file.empty()) {
    curl_easy_setopt(curl, CURLOPT_CAINFO, request.ca_file.c_str());
  }
  Transfer transfer{.request = request, .curl = curl, .response = {}};
  std::array<char, CURL_ERROR_SIZE> error = {};
  curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "agent-vault");
  curl_easy_setopt(curl, CURLOPT_SUPPRESS_CONNECT_HEADERS, CurlLong{1});
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, CurlLong{1});
  curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, CurlLong{request.timeout.count()});
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, error.data());
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, OnBody);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, OnHeader);
  curl_easy_setopt(curl, CURLOPT_HEADERDATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, CurlLong{0});
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, OnProgress);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &transfer);

  const CURLcode code = curl_easy_perform(curl);
  transfer.response.status = StatusOf(curl);
  if (request.connections != nullptr && code == CURLE_OK)
    request.connections->PutBack(std::move(handle));
  if (code == CURLE_ABORTED_BY_CALLBACK && !transfer.went_idle) {
    // Whoever has seen part of the response needs to account for it.
    if (!request.on_body || transfer.response.status == 0)
      return absl::CancelledError("the call was cancelled");
    transfer.response.cut_off = "the call was cancelled";
    return std::move(transfer.response);
  }
  if (code == CURLE_WRITE_ERROR) {
    return absl::OutOfRangeError(absl::StrCat(
        "the response is longer than ", request.max_response_bytes, " bytes"));
  }
  if (code != CURLE_OK) {
    std::string why = error[0] != 0 ? error.data() : curl_easy_strerror(code);
    if (transfer.went_idle) {
      why = "timed out after a silence of " +
            absl::FormatDuration(absl::FromChrono(request.idle_timeout));
    }
    if (!request.keeps_partial_body || transfer.response.status == 0)
      return Unavailable(why);
    transfer.response.cut_off = std::move(why);
  }
  return std::move(transfer.response);
}

std::string UrlEscape(const std::string& text) {
  const std::unique_ptr<char, void (*)(void*)> escaped(
      curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())),
      curl_free);
  return escaped.get();
}

std::string ResolveUrl(const std::string& base, const std::string& link) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> url(curl_url(),
                                                     curl_url_cleanup);
  char* text = nullptr;
  if (curl_url_set(url.get(), CURLUPART_URL, base.c_str(), 0) != CURLUE_OK ||
      curl_url_set(url.get(), CURLUPART_URL, link.c_str(), 0) != CURLUE_OK ||
      curl_url_get(url.get(), CURLUPART_URL, &text, 0) != CURLUE_OK) {
    return "";
  }
  return std::unique_ptr<char, void (*)(void*)>(text, curl_free).get();
}

}  // namespace agentvault
