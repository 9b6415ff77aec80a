#include "services/gateway/api/rest_server.h"

#include <functional>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "httplib.h"
#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/catalog/limits.h"
#include "lib/metrics/metrics.h"
#include "lib/server/http_server.h"
#include "re2/re2.h"
#include "services/gateway/tasks/scheduler.h"

namespace agentvault::gateway {
namespace {

using httplib::ContentReader;
using httplib::Request;
using httplib::Response;

constexpr Metric kRequests = {"http_requests_total",
                              "REST requests, by status."};

// A body that is not wanted is read too, up to this, or its sender would see a
// broken connection in place of the answer.
constexpr size_t kMaxDrainedBytes = 8 * kMaxContextBytes;

constexpr const char* kContentSecurityPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for "
    "'script'; trusted-types 'none'";

int HttpStatusOf(absl::StatusCode code) {
  switch (code) {
    case absl::StatusCode::kInvalidArgument:
      return 400;
    case absl::StatusCode::kUnauthenticated:
      return 401;
    case absl::StatusCode::kPermissionDenied:
      return 403;
    case absl::StatusCode::kNotFound:
      return 404;
    case absl::StatusCode::kFailedPrecondition:
      return 409;
    case absl::StatusCode::kOutOfRange:
      return 413;
    case absl::StatusCode::kResourceExhausted:
      return 429;
    case absl::StatusCode::kUnavailable:
    case absl::StatusCode::kDeadlineExceeded:
      return 503;
    default:
      return 500;
  }
}

void Reply(absl::StatusOr<HttpAnswer> answer, Response& response) {
  const absl::Status status = answer.status();
  response.status = status.ok() ? answer->status : HttpStatusOf(status.code());
  if (response.status == 401) response.set_header("WWW-Authenticate", "Bearer");
  if (IsTransient(status))
    response.set_header("Retry-After", absl::StrCat(kRetryAfterSeconds));
  response.set_header("X-Content-Type-Options", "nosniff");
  response.set_header("Cache-Control", "no-store");
  response.set_header("Content-Security-Policy", kContentSecurityPolicy);
  response.set_header("Referrer-Policy", "no-referrer");
  response.set_header("Cross-Origin-Resource-Policy", "same-origin");
  response.set_header("Cross-Origin-Opener-Policy", "same-origin");
  HttpAnswer content = std::move(answer).value_or(AsAnswer(
      {{"error", std::string(status.message())},
       {"code",
        absl::AsciiStrToLower(absl::StatusCodeToString(status.code()))}}));
  if (!content.file_name.empty()) {
    response.set_header("Content-Disposition",
                        "attachment; filename=" + content.file_name);
  }
  response.set_header("Content-Type", content.content_type);
  response.body = std::move(content.body);
  Count(kRequests, {{"status", absl::StrCat(response.status)}});
}

absl::StatusOr<std::string> ReadBody(const Request& request,
                                     const ContentReader& read, size_t limit) {
  if (!request.has_header("Content-Length") &&
      !request.has_header("Transfer-Encoding")) {
    return "";
  }
  if (request.is_multipart_form_data()) return Invalid("send JSON, not a form");
  std::string body;
  size_t size = 0;
  const bool whole = read([&](const char* data, size_t more) {
    size += more;
    if (size <= limit) body.append(data, more);
    return size <= kMaxDrainedBytes;
  });
  if (size > limit) {
    return absl::OutOfRangeError(
        absl::StrCat("the request's body exceeds the limit of ", limit,
                     " bytes; a task's context may have at most ",
                     kMaxContextBytes, " bytes"));
  }
  if (!whole) return Invalid("the request's body is truncated");
  return body;
}

absl::Status CheckHostAndOrigin(const Request& request,
                                const std::vector<std::string>& hosts) {
  // An address cannot be rebound, so any will do.
  static const LazyRE2 kHost = {
      R"((?:localhost|[\d.]+|\[[\da-f:.]+\]|([^:]+))(?::\d+)?)"};
  const std::string host =
      absl::AsciiStrToLower(request.get_header_value("Host"));
  std::string name;
  if (!RE2::FullMatch(host, *kHost, &name) ||
      (!name.empty() && std::ranges::count(hosts, name) == 0)) {
    return absl::PermissionDeniedError("the Host '" + OneLine(host, 100) +
                                       "' is not in AGENT_VAULT_HTTP_HOSTS");
  }
  const std::string origin =
      absl::AsciiStrToLower(request.get_header_value("Origin"));
  const std::string site = request.get_header_value("Sec-Fetch-Site");
  // A link from elsewhere may open the page, which holds nothing by itself.
  if ((origin.empty() || origin == "http://" + host ||
       origin == "https://" + host) &&
      (site.empty() || site == "same-origin" || site == "none" ||
       request.path == "/")) {
    return absl::OkStatus();
  }
  return absl::PermissionDeniedError("cross-site requests are not allowed");
}

// The library would choose Brotli, at a level that is 20 times slower than
// gzip.
void RuleOutBrotli(const Request& request) {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): it has no setting.
  httplib::Headers& headers = const_cast<Request&>(request).headers;
  const bool takes_gzip =
      absl::StrContains(request.get_header_value("Accept-Encoding"), "gzip");
  headers.erase("Accept-Encoding");
  if (takes_gzip) headers.emplace("Accept-Encoding", "gzip");
}

class RestServer {
 public:
  RestServer(const Settings& settings, Listener listener, Routes routes,
             Authenticator authenticate)
      : hosts_(settings.http_hosts),
        routes_(std::move(routes)),
        authenticate_(std::move(authenticate)),
        server_(std::move(listener), /*threads=*/64) {
    // The library's own routing is not used: std::regex recurses on each
    // character of a path. It is asked only to hand over a body.
    server_.routes().set_pre_routing_handler(
        [this](const Request& request, Response& response) {
          RuleOutBrotli(request);
          if (request.method == "POST" && request.path.size() <= 200 &&
              request.path.find_first_of("\r\n") == std::string::npos) {
            return httplib::Server::HandlerResponse::Unhandled;
          }
          Reply(Handle(request, nullptr), response);
          return httplib::Server::HandlerResponse::Handled;
        });
    server_.routes().Post(".*",
                          [this](const Request& request, Response& response,
                                 const ContentReader& read) {
                            Reply(Handle(request, &read), response);
                          });
  }

  absl::Status Start() { return server_.Start(); }

 private:
  const Route& Find(const Request& request) const {
    static const Route kUnknown = {
        "", "", "Gateway.GetEndpoints",
        [](const HttpCall& call) -> absl::StatusOr<HttpAnswer> {
          return NotFound("there is no route ", OneLine(call.tail, 100));
        }};
    const auto found =
        std::ranges::find_if(routes_, [&request](const Route& route) {
          const bool takes_tail =
              route.path.size() > 1 && route.path.ends_with('/');
          return route.method ==
                     (request.method == "HEAD" ? "GET" : request.method) &&
                 request.path.size() <= 200 &&
                 (takes_tail ? request.path.starts_with(route.path)
                             : request.path == route.path);
        });
    return found == routes_.end() ? kUnknown : *found;
  }

  absl::StatusOr<v1::Caller> Authenticate(const Request& request,
                                          const Route& route) const {
    if (!route.any_host) RETURN_IF_ERROR(CheckHostAndOrigin(request, hosts_));
    if (route.rule == nullptr) return v1::Caller();
    return Admit(authenticate_, request.get_header_value("Authorization"),
                 route.rule);
  }

  absl::StatusOr<HttpAnswer> Handle(const Request& request,
                                    const ContentReader* read) const {
    const Route& route = Find(request);
    absl::StatusOr<v1::Caller> caller = Authenticate(request, route);
    absl::StatusOr<std::string> body =
        read == nullptr
            ? ""
            : ReadBody(request, *read, caller.ok() ? route.max_body_bytes : 0);
    HttpCall call{.tail = request.path.substr(route.path.size()),
                  .query = {request.params.begin(), request.params.end()},
                  .header = [&request](const char* name) {
                    return request.get_header_value(name);
                  }};
    ASSIGN_OR_RETURN(call.caller, std::move(caller));
    ASSIGN_OR_RETURN(call.body, std::move(body));
    return route.handle(call);
  }

  const std::vector<std::string> hosts_;
  const Routes routes_;
  const Authenticator authenticate_;
  HttpServer server_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<void>> ServeRest(const Settings& settings,
                                                Routes routes,
                                                Authenticator authenticate) {
  ASSIGN_OR_RETURN(Listener listener, settings.ListenerOf("gateway", "http"));
  auto server =
      std::make_shared<RestServer>(settings, std::move(listener),
                                   std::move(routes), std::move(authenticate));
  RETURN_IF_ERROR(server->Start());
  return std::shared_ptr<void>(std::move(server));
}

}  // namespace agentvault::gateway
