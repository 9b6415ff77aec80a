#include "services/executor/egress/upstream.h"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/string_view.h"
#include "curl/curl.h"
#include "lib/base/status.h"
#include "services/executor/policy/egress_rules.h"

namespace agentvault::executor {
namespace {

using CurlLong =
    long;  // NOLINT(google-runtime-int): libcurl's options take it.
using HeaderList = std::unique_ptr<curl_slist, void (*)(curl_slist*)>;

constexpr size_t kMaxResponseHeadBytes = size_t{128} << 10;

struct Transfer {
  CURL* curl;
  const PolicyFile::EgressRule& rule;
  ResponseWriter& response;
  v1::Exchange& exchange;
  Headers headers = {};
  size_t head_bytes = 0;
  bool connected = false;
  std::string refused_address = {};
  std::string problem = {};
};

// These could make a server take the request for one that the policy never saw.
bool OverridesRouting(absl::string_view name) {
  constexpr auto kPrefixes = std::to_array<absl::string_view>(
      {"x-forwarded", "forwarded", "x-host", "x-http-", "x-method",
       "x-original-", "x-rewrite-"});
  const std::string dashed = absl::StrReplaceAll(name, {{"_", "-"}});
  return std::ranges::any_of(kPrefixes, [&](absl::string_view prefix) {
    return absl::StartsWith(dashed, prefix);
  });
}

HeaderList ToList(const Headers& headers, bool has_secret) {
  // An empty value stops libcurl from adding its own.
  HeaderList list(curl_slist_append(nullptr, "Expect:"), curl_slist_free_all);
  for (const char* own : {"accept", "content-type"}) {
    if (std::ranges::count(headers, own, &Headers::value_type::first) == 0) {
      curl_slist_append(list.get(), absl::StrCat(own, ":").c_str());
    }
  }
  for (const auto& [name, value] : headers) {
    // An echo that is compressed, or cut into ranges, could not be found.
    const bool hides_echo =
        name == "accept-encoding" || name == "range" || name == "request-range";
    if (IsHopByHop(name) || OverridesRouting(name) || name == "host" ||
        name == "content-length" || name == "expect" ||
        (has_secret && hides_echo)) {
      continue;
    }
    curl_slist_append(
        list.get(),
        (value.empty() ? name + ";" : absl::StrCat(name, ": ", value)).c_str());
  }
  if (has_secret) curl_slist_append(list.get(), "accept-encoding: identity");
  return list;
}

// The address is judged as the socket for it is made, so no second lookup can
// change it.
curl_socket_t OnSocket(void* context, curlsocktype /*purpose*/,
                       curl_sockaddr* peer) {
  Transfer& transfer = *static_cast<Transfer*>(context);
  const std::optional<IpAddress> address = IpAddress::From(peer->addr);
  if (!address) return CURL_SOCKET_BAD;
  if (!AllowsAddress(transfer.rule, *address)) {
    if (transfer.refused_address.empty()) {
      transfer.refused_address = address->ToString();
    }
    return CURL_SOCKET_BAD;
  }
  transfer.connected = true;
  return socket(peer->family, peer->socktype | SOCK_CLOEXEC,
                static_cast<int>(peer->protocol));
}

size_t OnHeader(char* data, size_t /*one*/, size_t size, void* context) {
  Transfer& transfer = *static_cast<Transfer*>(context);
  transfer.head_bytes += size;
  if (transfer.head_bytes > kMaxResponseHeadBytes) return 0;
  if (transfer.response.started()) return size;  // A trailer.

  const absl::string_view line = absl::StripAsciiWhitespace({data, size});
  if (!line.empty()) {
    const size_t colon = line.find(':');
    if (colon == absl::string_view::npos || absl::StartsWith(line, "HTTP/")) {
      return size;
    }
    const auto& [name, value] = transfer.headers.emplace_back(
        absl::AsciiStrToLower(line.substr(0, colon)),
        absl::StripAsciiWhitespace(line.substr(colon + 1)));
    if (name != "content-encoding" || transfer.exchange.secrets().empty() ||
        absl::EqualsIgnoreCase(value, "identity")) {
      return size;
    }
    transfer.problem =
        "the response to a request with a secret was compressed, so it could "
        "not be checked for that secret";
    return 0;
  }
  CurlLong status = 0;
  curl_easy_getinfo(transfer.curl, CURLINFO_RESPONSE_CODE, &status);
  if (status >= 200) {
    transfer.response.Start(static_cast<int>(status), transfer.headers);
  }
  transfer.exchange.set_status(status);
  transfer.headers.clear();
  return size;
}

size_t OnBody(char* data, size_t /*one*/, size_t size, void* context) {
  Transfer& transfer = *static_cast<Transfer*>(context);
  transfer.exchange.set_received_bytes(transfer.exchange.received_bytes() +
                                       size);
  return transfer.response.started() && transfer.response.Add({data, size})
             ? size
             : 0;
}

void Configure(Transfer& transfer, const ProxyRequest& request) {
  CURL* curl = transfer.curl;
  curl_easy_reset(curl);
  curl_easy_setopt(curl, CURLOPT_URL, (request.origin.Url() + "/").c_str());
  curl_easy_setopt(curl, CURLOPT_REQUEST_TARGET, request.target.c_str());
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  if (request.method == "HEAD") {
    curl_easy_setopt(curl, CURLOPT_NOBODY, CurlLong{1});
  } else if (!request.body.empty() || request.method.starts_with('P')) {
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE,
                     static_cast<curl_off_t>(request.body.size()));
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.data());
  }
  if (!transfer.rule.ca_file().empty()) {
    curl_easy_setopt(curl, CURLOPT_CAINFO, transfer.rule.ca_file().c_str());
    curl_easy_setopt(curl, CURLOPT_CAPATH, nullptr);
  }
  curl_easy_setopt(curl, CURLOPT_PROXY, "");
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, CurlLong{CURL_HTTP_VERSION_1_1});
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, CurlLong{1});
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CurlLong{20});
  curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, CurlLong{128 << 10});
  curl_easy_setopt(curl, CURLOPT_OPENSOCKETFUNCTION, OnSocket);
  curl_easy_setopt(curl, CURLOPT_OPENSOCKETDATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, OnHeader);
  curl_easy_setopt(curl, CURLOPT_HEADERDATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, OnBody);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);
}

// What has come is passed on whenever the upstream pauses.
CURLcode Drive(CURLM* multi, ResponseWriter& response,
               const std::stop_token& stop) {
  const std::stop_callback wake(stop, [multi] { curl_multi_wakeup(multi); });
  for (int running = 1; !stop.stop_requested() &&
                        curl_multi_perform(multi, &running) == CURLM_OK;) {
    if (running == 0) {
      const CURLMsg* ending = curl_multi_info_read(multi, &running);
      return ending == nullptr ? CURLE_FAILED_INIT : ending->data.result;
    }
    int ready = 0;
    curl_multi_poll(multi, nullptr, 0, 0, &ready);
    if (ready > 0) continue;
    if (!response.Flush()) break;
    curl_multi_poll(multi, nullptr, 0, 1000, nullptr);
  }
  return CURLE_ABORTED_BY_CALLBACK;
}

}  // namespace

struct Upstream::Handles {
  std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> multi{curl_multi_init(),
                                                      curl_multi_cleanup};
  std::unique_ptr<CURL, void (*)(CURL*)> curl{curl_easy_init(),
                                              curl_easy_cleanup};
};

Upstream::Upstream() = default;
Upstream::~Upstream() = default;

absl::Status Upstream::Forward(const ProxyRequest& request,
                               const Headers& headers,
                               const PolicyFile::EgressRule& rule,
                               const std::stop_token& stop,
                               ResponseWriter& response,
                               v1::Exchange& exchange) {
  static const CURLcode kStarted = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (std::exchange(rule_, &rule) != &rule) {
    handles_ = std::make_unique<Handles>();
  }
  CURL* curl = handles_->curl.get();
  if (kStarted != CURLE_OK || curl == nullptr || handles_->multi == nullptr) {
    return Unavailable("libcurl could not be initialized");
  }

  Transfer transfer{curl, rule, response, exchange};
  const HeaderList list = ToList(headers, !exchange.secrets().empty());
  Configure(transfer, request);
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, list.get());
  curl_multi_add_handle(handles_->multi.get(), curl);
  const CURLcode code = Drive(handles_->multi.get(), response, stop);
  curl_multi_remove_handle(handles_->multi.get(), curl);

  if (!transfer.connected && !transfer.refused_address.empty()) {
    exchange.set_address(transfer.refused_address);
    return absl::PermissionDeniedError(absl::StrCat(
        "the host resolves to ", transfer.refused_address,
        ", which is not public and is not in the rule's `addresses`"));
  }
  if (const char* address = nullptr;
      curl_easy_getinfo(curl, CURLINFO_PRIMARY_IP, &address) == CURLE_OK &&
      address != nullptr) {
    exchange.set_address(address);
  }
  if (code == CURLE_OK && response.started()) return absl::OkStatus();
  return Unavailable(transfer.problem.empty() ? curl_easy_strerror(code)
                                              : transfer.problem);
}

}  // namespace agentvault::executor
