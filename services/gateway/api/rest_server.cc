#include "services/gateway/api/rest_server.h"

#include <sys/socket.h>

#include <functional>
#include <string>
#include <thread>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "httplib.h"
#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/catalog/limits.h"
#include "lib/rpc/metrics.h"
#include "services/gateway/api/submit_json.h"

namespace agentvault::gateway {
namespace {

using httplib::ContentReader;
using httplib::Request;
using httplib::Response;

constexpr Metric kRequests = {"http_requests_total",
                              "REST requests, by status."};

// Room for the largest context, with JSON's escapes.
constexpr size_t kMaxBodyBytes = 4 * kMaxContextBytes;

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

void Reply(const absl::StatusOr<Json>& answer, Response& response) {
  const absl::StatusCode code = answer.status().code();
  response.status = answer.ok() ? 200 : HttpStatusOf(code);
  if (response.status == 401) response.set_header("WWW-Authenticate", "Bearer");
  if (IsTransient(answer.status())) {
    response.set_header("Retry-After", absl::StrCat(kRetryAfterSeconds));
  }
  response.set_header("X-Content-Type-Options", "nosniff");
  response.set_header("Cache-Control", "no-store");
  const Json body =
      answer.ok()
          ? *answer
          : Json{{"error", std::string(answer.status().message())},
                 {"code",
                  absl::AsciiStrToLower(absl::StatusCodeToString(code))}};
  response.set_content(DumpJson(body) + "\n", "application/json");
  Count(kRequests, {{"status", absl::StrCat(response.status)}});
}

template <typename Message>
absl::StatusOr<Json> AsJson(const absl::StatusOr<Message>& message) {
  RETURN_IF_ERROR(message.status());
  return ToFullJson(*message);
}

// A body that is not wanted is read too, within reason, or its sender would see
// a broken connection in place of the answer.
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
    return size <= 2 * kMaxBodyBytes;
  });
  if (size > limit) {
    return absl::OutOfRangeError(
        absl::StrCat("the body is past the limit of ", limit,
                     " bytes; a context may have ", kMaxContextBytes));
  }
  if (!whole) return Invalid("the body was cut short");
  return body;
}

absl::StatusOr<v1::ListRequest> ParseListQuery(const Request& request) {
  Json query = Json::object();
  for (const auto& [name, value] : request.params) {
    uint64_t number = 0;
    query[name] = name == "page_size" && absl::SimpleAtoi(value, &number)
                      ? Json(number)
                      : Json(value);
  }
  v1::ListRequest list;
  RETURN_IF_ERROR(MergeJson(query, list));
  return list;
}

class RestServer {
 public:
  RestServer(TaskApi& api, Authenticator authenticate)
      : api_(api), authenticate_(std::move(authenticate)) {
    AddRoutes();
    // One request a connection, so that idle clients hold no thread.
    server_.set_keep_alive_max_count(1);
    server_.set_keep_alive_timeout(2);
    server_.set_tcp_nodelay(true);
    server_.new_task_queue = [] { return new httplib::ThreadPool(16); };
    server_.set_socket_options([this](int socket) {
      const int on = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
      socket_ = socket;
    });
  }

  ~RestServer() {
    while (thread_.joinable() && !server_.is_running()) {
      std::this_thread::yield();
    }
    server_.stop();
  }

  absl::Status Start(const Address& address) {
    if (!server_.bind_to_port(address.host, address.port)) {
      return Precondition("cannot listen on ", address.ToString(),
                          "; is the port taken?");
    }
    listen(socket_, SOMAXCONN);  // The library's own backlog is 5.
    thread_ = std::jthread([this] { server_.listen_after_bind(); });
    return absl::OkStatus();
  }

 private:
  using Handler = std::function<absl::StatusOr<Json>(
      const Request&, const v1::Caller&, const std::string& body)>;

  absl::StatusOr<Json> Handle(const Request& request, const ContentReader* read,
                              const char* rpc, const Handler& handler) {
    const absl::StatusOr<v1::Caller> caller =
        Admit(authenticate_, request.get_header_value("Authorization"), rpc);
    const absl::StatusOr<std::string> body =
        read == nullptr
            ? ""
            : ReadBody(request, *read, caller.ok() ? kMaxBodyBytes : 0);
    RETURN_IF_ERROR(caller.status());
    RETURN_IF_ERROR(body.status());
    return handler(request, *caller, *body);
  }

  httplib::Server::Handler Get(const char* rpc, const Handler& handler) {
    return [=, this](const Request& request, Response& response) {
      Reply(Handle(request, nullptr, rpc, handler), response);
    };
  }

  httplib::Server::HandlerWithContentReader Post(const char* rpc,
                                                 const Handler& handler) {
    return [=, this](const Request& request, Response& response,
                     const ContentReader& read) {
      Reply(Handle(request, &read, rpc, handler), response);
    };
  }

  void AddRoutes() {
    server_.Get("/health", [](const Request&, Response& response) {
      Reply(Json{{"status", "ok"}}, response);
    });
    server_.Post(
        "/submit",
        Post("Gateway.Submit",
             [this](auto&, auto& caller, auto& body) -> absl::StatusOr<Json> {
               ASSIGN_OR_RETURN(const v1::SubmitRequest submit,
                                ParseSubmitJson(body));
               return AsJson(api_.Submit(submit, caller));
             }));
    server_.Get("/status/([^/]{0,100})",
                Get("Gateway.Get", [this](auto& request, auto&, auto&) {
                  return AsJson(api_.Get(ToUtf8(request.matches[1].str())));
                }));
    server_.Post(
        "/cancel/([^/]{0,100})",
        Post("Gateway.Cancel", [this](auto& request, auto& caller, auto&) {
          return AsJson(api_.Cancel(ToUtf8(request.matches[1].str()), caller));
        }));
    server_.Get("/tasks", Get("Gateway.List",
                              [this](auto& request, auto&,
                                     auto&) -> absl::StatusOr<Json> {
                                ASSIGN_OR_RETURN(const v1::ListRequest list,
                                                 ParseListQuery(request));
                                return AsJson(api_.List(list));
                              }));
    server_.Get("/endpoints",
                Get("Gateway.GetEndpoints", [this](auto&, auto&, auto&) {
                  return ToFullJson(api_.GetEndpoints());
                }));

    // So that no body is ever read whole for a route that does not exist.
    const Handler unknown = [](const Request& request, auto&, auto&) {
      return NotFound("there is no route ",
                      OneLine(request.method + " " + request.path, 100));
    };
    server_.Get(".*", Get("Gateway.GetEndpoints", unknown));
    server_.Post(".*", Post("Gateway.GetEndpoints", unknown));
    server_.set_pre_routing_handler(
        [refuse = Get("Gateway.GetEndpoints", unknown)](const Request& request,
                                                        Response& response) {
          // std::regex recurses on each character of a path.
          if ((request.method == "GET" || request.method == "POST" ||
               request.method == "HEAD") &&
              request.path.size() <= 200 &&
              request.path.find_first_of("\r\n") == std::string::npos) {
            return httplib::Server::HandlerResponse::Unhandled;
          }
          refuse(request, response);
          return httplib::Server::HandlerResponse::Handled;
        });
  }

  TaskApi& api_;
  const Authenticator authenticate_;
  httplib::Server server_;
  int socket_ = -1;
  std::jthread thread_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<void>> ServeRest(const Address& address,
                                                TaskApi& api,
                                                Authenticator authenticate) {
  auto server = std::make_shared<RestServer>(api, std::move(authenticate));
  RETURN_IF_ERROR(server->Start(address));
  return std::shared_ptr<void>(std::move(server));
}

}  // namespace agentvault::gateway
