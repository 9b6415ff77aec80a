#include "cli/connection.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "agentvault/v1/executor.grpc.pb.h"
#include "agentvault/v1/gateway.grpc.pb.h"
#include "cli/local/run_state.h"
#include "lib/base/proto_json.h"
#include "lib/base/text.h"
#include "lib/net/http_client.h"
#include "lib/rpc/client.h"
#include "re2/re2.h"

namespace agentvault::cli {
namespace {

using GatewayStub = v1::Gateway::Stub;

// Long enough to read a large repository.
constexpr Millis kFetchDeadline = std::chrono::minutes(15);

struct Route {
  Address gateway;
  Address ledger;
  Address executor;
  std::string token;
  bool local = false;
  // The web page's URL, if it is known.
  std::string page = {};
};

CredentialSource Fixed(const std::string& token) {
  return [token] { return token; };
}

class GrpcConnection : public Connection {
 public:
  explicit GrpcConnection(const Route& route)
      : local_(route.local),
        page_(route.page),
        token_(route.token),
        ledger_(RemoteLedger::Connect(route.ledger, Fixed(route.token))),
        gateway_("gateway", route.gateway, Fixed(route.token)),
        executor_("executor", route.executor, Fixed(route.token)),
        gateway_stub_(gateway_.channel()),
        executor_stub_(executor_.channel()) {}

  bool is_local() const override { return local_; }
  RemoteLedger& ledger() override { return *ledger_; }

  absl::StatusOr<v1::SubmitResponse> Submit(
      const v1::SubmitRequest& request) override {
    return gateway_.Call(
        gateway_stub_, &GatewayStub::Submit, request,
        request.repo().empty() ? kDefaultDeadline : kFetchDeadline);
  }
  absl::StatusOr<v1::Task> Get(const std::string& id) override {
    return gateway_.Call(gateway_stub_, &GatewayStub::Get,
                         About<v1::GetRequest>(id));
  }
  absl::StatusOr<v1::ListResponse> List(
      const v1::ListRequest& request) override {
    return gateway_.Call(gateway_stub_, &GatewayStub::List, request);
  }
  absl::Status Watch(
      const std::string& id,
      const std::function<void(const v1::Task&)>& on_change) override {
    const auto context = gateway_.NewContext(std::chrono::hours(1));
    const auto stream =
        gateway_stub_.Watch(context.get(), About<v1::WatchRequest>(id));
    for (v1::Task task; stream->Read(&task);) on_change(task);
    return gateway_.ToStatus(*context, stream->Finish());
  }
  absl::StatusOr<v1::Task> Cancel(const std::string& id) override {
    return gateway_.Call(gateway_stub_, &GatewayStub::Cancel,
                         About<v1::CancelRequest>(id));
  }
  absl::StatusOr<v1::SubmitResponse> Rerun(
      const v1::RerunRequest& request) override {
    return gateway_.Call(gateway_stub_, &GatewayStub::Rerun, request,
                         kFetchDeadline);
  }

  absl::StatusOr<v1::PreviewResponse> Preview(
      const v1::PreviewRequest& request) override {
    return gateway_.Call(gateway_stub_, &GatewayStub::Preview, request);
  }

  absl::StatusOr<v1::Task> Approve(const v1::ApproveRequest& request) override {
    return gateway_.Call(gateway_stub_, &GatewayStub::Approve, request);
  }

  absl::StatusOr<v1::Task> Reject(const v1::RejectRequest& request) override {
    return gateway_.Call(gateway_stub_, &GatewayStub::Reject, request);
  }

  absl::StatusOr<v1::Task> RetryPublication(
      const v1::RetryPublicationRequest& request) override {
    return gateway_.Call(gateway_stub_, &GatewayStub::RetryPublication,
                         request);
  }

  absl::StatusOr<v1::Report> GetReport(
      const v1::GetReportRequest& request) override {
    return gateway_.Call(gateway_stub_, &GatewayStub::GetReport, request,
                         kFetchDeadline);
  }

  absl::StatusOr<std::string> HttpUrl() const override {
    if (page_.empty())
      return Invalid("set AGENT_VAULT_URL to the gateway's http:// address");
    return page_;
  }

  absl::StatusOr<std::string> SignInLink() override {
    RETURN_IF_ERROR(HttpUrl().status());
    ASSIGN_OR_RETURN(const HttpResponse response,
                     Fetch({.method = "POST",
                            .url = page_ + "/sign-in-codes",
                            .headers = {"Authorization: Bearer " + token_}}));
    const Json body = ParseJson(response.body).value_or(nullptr);
    if (response.status != 200) {
      return Invalid("the gateway answered HTTP ", response.status, ": ",
                     OneLine(TextOf(body, "error")));
    }
    return page_ + "/#sign-in=" + TextOf(body, "code");
  }

  absl::StatusOr<v1::Catalog> GetCatalog() override {
    return gateway_.Call(gateway_stub_, &GatewayStub::GetCatalog,
                         v1::GetCatalogRequest());
  }
  absl::StatusOr<v1::ExecutorStatus> GetExecutorStatus() override {
    return executor_.Call(executor_stub_, &v1::Executor::Stub::GetStatus,
                          v1::GetStatusRequest());
  }
  absl::StatusOr<v1::AcceptPinResponse> AcceptPin(
      const v1::AcceptPinRequest& request) override {
    return executor_.Call(executor_stub_, &v1::Executor::Stub::AcceptPin,
                          request);
  }

 private:
  template <typename Request>
  static Request About(const std::string& id) {
    Request request;
    request.set_task_id(ToUtf8(id));
    return request;
  }

  const bool local_;
  const std::string page_;
  const std::string token_;
  const std::unique_ptr<RemoteLedger> ledger_;
  Peer gateway_;
  Peer executor_;
  GatewayStub gateway_stub_;
  v1::Executor::Stub executor_stub_;
};

absl::StatusOr<v1::Endpoints> AskOverRest(const std::string& url,
                                          const std::string& token) {
  const absl::StatusOr<HttpResponse> response =
      Fetch({.url = absl::StrCat(absl::StripSuffix(url, "/"), "/endpoints"),
             .headers = {"Authorization: Bearer " + token}});
  RETURN_IF_ERROR(Annotate(response.status(), "the gateway cannot be reached"));
  const Json body = ParseJson(response->body).value_or(nullptr);
  if (response->status != 200) {
    const std::string why =
        absl::StrCat("the gateway answered HTTP ", response->status, ": ",
                     OneLine(TextOf(body, "error")));
    return response->status >= 500 ? Unavailable(why) : Invalid(why);
  }
  v1::Endpoints endpoints;
  endpoints.set_gateway(TextOf(body, "gateway"));
  endpoints.set_ledger(TextOf(body, "ledger"));
  endpoints.set_executor(TextOf(body, "executor"));
  return endpoints;
}

absl::StatusOr<Route> FindRemote(const std::string& url,
                                 const std::string& token) {
  static const LazyRE2 kUrl = {
      R"((?:(https?|grpc)://)?((\[[^\]]+\]|[^/:]+)(?::\d+)?)(?:/.*)?)"};
  std::string scheme;
  std::string authority;
  std::string host;
  if (!RE2::FullMatch(url, *kUrl, &scheme, &authority, &host)) {
    return Invalid(
        "AGENT_VAULT_URL: expected http://HOST:PORT or grpc://HOST:PORT");
  }
  if (token.empty()) {
    return Invalid("AGENT_VAULT_URL is set, so set AGENT_VAULT_TOKEN");
  }
  Route route{.token = token};
  v1::Endpoints endpoints;
  if (absl::StartsWith(scheme, "http")) {
    ASSIGN_OR_RETURN(endpoints, AskOverRest(url, token));
    route.page = std::string(absl::StripSuffix(url, "/"));
  } else {
    ASSIGN_OR_RETURN(route.gateway, Address::Parse(authority));
    const Peer gateway("gateway", route.gateway, Fixed(token));
    GatewayStub stub(gateway.channel());
    ASSIGN_OR_RETURN(endpoints, gateway.Call(stub, &GatewayStub::GetEndpoints,
                                             v1::GetEndpointsRequest()));
    endpoints.set_gateway(authority);
  }
  for (const auto& [text, address] :
       {std::pair(endpoints.gateway(), &route.gateway),
        std::pair(endpoints.ledger(), &route.ledger),
        std::pair(endpoints.executor(), &route.executor)}) {
    ASSIGN_OR_RETURN(*address, Address::Parse(text));
    // Such an address means the gateway's own host.
    if (address->IsLoopback() || address->host == "0.0.0.0" ||
        address->host == "::") {
      ASSIGN_OR_RETURN(*address,
                       Address::Parse(absl::StrCat(host, ":", address->port)));
    }
  }
  return route;
}

absl::StatusOr<Route> FindRoute(const Invocation& invocation) {
  Settings settings = invocation.settings;
  if (!std::ranges::all_of(settings.token, absl::ascii_isgraph)) {
    return Invalid("AGENT_VAULT_TOKEN is not a token");
  }
  const absl::StatusOr<RunState> state = RunState::Read(settings.home);
  const bool is_ours =
      state.ok() && absl::StripSuffix(settings.url, "/") == state->HttpUrl();
  if (!settings.url.empty() && !is_ours) {
    return FindRemote(settings.url, settings.token);
  }
  if (state.ok()) {
    state->ApplyTo(settings);
  } else if (!invocation.environment.contains("AGENT_VAULT_GATEWAY_ADDRESS")) {
    return state.status();
  }
  if (settings.token.empty()) {
    ASSIGN_OR_RETURN(settings.token, ReadFile(settings.LocalTokenFile()));
    absl::StripAsciiWhitespace(&settings.token);
  }
  return Route{
      settings.gateway.grpc,
      settings.ledger.grpc,
      settings.executor.grpc,
      settings.token,
      /*local=*/true,
      "http://" + (state.ok() ? state->http : settings.http).ToString()};
}

}  // namespace

absl::StatusOr<std::unique_ptr<Connection>> Connection::Open(
    const Invocation& invocation) {
  ASSIGN_OR_RETURN(const Route route, FindRoute(invocation));
  return std::make_unique<GrpcConnection>(route);
}

}  // namespace agentvault::cli
