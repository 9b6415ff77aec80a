#include "cli/connection.h"

#include <algorithm>
#include <tuple>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "cli/local/run_state.h"
#include "cli/local_token.h"
#include "re2/re2.h"

namespace agentvault::cli {
namespace {

// Asks the gateway at AGENT_VAULT_URL where the other services are.
absl::StatusOr<ClientConfig> RemoteClientConfig(const Invocation& invocation) {
  const Settings& settings = invocation.settings;
  static const LazyRE2 kUrl = {
      R"((?:(https?|grpcs?)://)?((\[[^\]]+\]|[^/:]+)(?::\d+)?)(?:/.*)?)"};
  std::string scheme;
  std::string authority;
  std::string host;
  if (!RE2::FullMatch(settings.url, *kUrl, &scheme, &authority, &host)) {
    return Invalid(
        "AGENT_VAULT_URL must be HOST:PORT after http://, https://, grpc:// or "
        "grpcs://");
  }
  if (settings.token.empty()) {
    return Invalid("AGENT_VAULT_URL needs a token; set AGENT_VAULT_TOKEN");
  }
  // Otherwise the calls that follow would carry the token in plain text.
  if (scheme.ends_with('s') && settings.ca_file.empty()) {
    return Invalid(
        "AGENT_VAULT_URL uses TLS; set AGENT_VAULT_CA_FILE to the services' "
        "ca.crt");
  }
  ClientConfig config{.token = settings.token, .ca_file = settings.ca_file};
  v1::Endpoints endpoints;
  if (absl::StartsWith(scheme, "http")) {
    config.page = std::string(absl::StripSuffix(settings.url, "/"));
    ASSIGN_OR_RETURN(const Json body, config.CallHttp("GET", "/endpoints"));
    endpoints.set_gateway(TextOf(body, "gateway"));
    endpoints.set_ledger(TextOf(body, "ledger"));
    endpoints.set_executor(TextOf(body, "executor"));
  } else {
    ASSIGN_OR_RETURN(config.gateway, Address::Parse(authority));
    const Peer gateway("gateway", config.gateway, config.Credentials(),
                       {config.ca_file});
    v1::Gateway::Stub stub(gateway.channel());
    ASSIGN_OR_RETURN(endpoints,
                     gateway.Call(stub, &v1::Gateway::Stub::GetEndpoints,
                                  v1::GetEndpointsRequest()));
    endpoints.set_gateway(authority);
  }
  for (const auto& [name, text, address] :
       {std::tuple("gateway", endpoints.gateway(), &config.gateway),
        std::tuple("ledger", endpoints.ledger(), &config.ledger),
        std::tuple("executor", endpoints.executor(), &config.executor)}) {
    // The gateway's own names for them may mean nothing from here.
    if (invocation.environment.contains(absl::StrCat(
            "AGENT_VAULT_", absl::AsciiStrToUpper(name), "_ADDRESS"))) {
      *address = settings.AddressesOf(name).grpc;
      continue;
    }
    ASSIGN_OR_RETURN(*address, Address::Parse(text));
    // Such an address means the gateway's own host.
    if (address->IsLoopback() || address->host == "0.0.0.0" ||
        address->host == "::") {
      ASSIGN_OR_RETURN(*address,
                       Address::Parse(absl::StrCat(host, ":", address->port)));
    }
  }
  return config;
}

absl::StatusOr<ClientConfig> ChooseClientConfig(const Invocation& invocation) {
  const Settings& settings = invocation.settings;
  if (!std::ranges::all_of(settings.token, absl::ascii_isgraph)) {
    return Invalid("AGENT_VAULT_TOKEN contains an invalid character");
  }
  const absl::StatusOr<RunState> state = RunState::Read(settings.home);
  const bool is_ours =
      state.ok() && absl::StripSuffix(settings.url, "/") == state->http_url;
  if (!settings.ca_file.empty()) {
    RETURN_IF_ERROR(
        Annotate(ReadFile(settings.ca_file).status(), "AGENT_VAULT_CA_FILE"));
  }
  if (!settings.url.empty() && !is_ours) return RemoteClientConfig(invocation);
  ASSIGN_OR_RETURN(ClientConfig config, LocalClientConfig(invocation));
  config.token = settings.token;
  if (config.token.empty()) {
    ASSIGN_OR_RETURN(config.token, LocalToken(invocation));
  }
  return config;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Connection>> Connection::Open(
    const Invocation& invocation) {
  ASSIGN_OR_RETURN(const ClientConfig config, ChooseClientConfig(invocation));
  return std::make_unique<Connection>(config);
}

Connection::Connection(const ClientConfig& config)
    : config_(config),
      ledger_(RemoteLedger::Connect(config.ledger, config.Credentials(),
                                    {config.ca_file})),
      gateway_("gateway", config.gateway, config.Credentials(),
               {config.ca_file}),
      executor_("executor", config.executor, config.Credentials(),
                {config.ca_file}),
      gateway_stub_(gateway_.channel()),
      executor_stub_(executor_.channel()) {}

absl::StatusOr<v1::SubmitResponse> Connection::Submit(
    const v1::SubmitRequest& request) {
  return CallGateway(&GatewayStub::Submit, request,
                     request.repo().empty() ? kDefaultDeadline : kLongDeadline);
}

absl::StatusOr<v1::Task> Connection::Get(const std::string& id) {
  return CallGateway(&GatewayStub::Get, ForTask<v1::GetRequest>(id));
}

absl::StatusOr<v1::Task> Connection::Cancel(const std::string& id) {
  return CallGateway(&GatewayStub::Cancel, ForTask<v1::CancelRequest>(id));
}

absl::Status Connection::Watch(
    const std::string& id,
    const std::function<void(const v1::Task&)>& on_change) {
  const auto context = gateway_.NewContext(std::chrono::hours(1));
  const auto stream =
      gateway_stub_.Watch(context.get(), ForTask<v1::WatchRequest>(id));
  for (v1::Task task; stream->Read(&task);) on_change(task);
  return gateway_.ToStatus(*context, stream->Finish());
}

absl::StatusOr<v1::ExecutorStatus> Connection::GetExecutorStatus() {
  return CallExecutor(&ExecutorStub::GetStatus, v1::GetStatusRequest());
}

absl::StatusOr<Json> ClientConfig::CallHttp(const char* method,
                                            const std::string& path) const {
  ASSIGN_OR_RETURN(HttpRequest request, RequestTo(method, path));
  request.headers = {"Authorization: Bearer " + token};
  const absl::StatusOr<HttpResponse> response = Fetch(request);
  RETURN_IF_ERROR(Annotate(response.status(), "the gateway cannot be reached"));
  Json body = ParseJson(response->body).value_or(nullptr);
  if (response->status == 200) return body;
  const std::string why =
      absl::StrCat("the gateway answered HTTP ", response->status, ": ",
                   OneLine(TextOf(body, "error")));
  return response->status >= 500 ? Unavailable(why) : Invalid(why);
}

absl::StatusOr<HttpRequest> ClientConfig::RequestTo(
    const char* method, const std::string& path) const {
  if (page.empty()) {
    return Invalid(
        "this command needs HTTP; set AGENT_VAULT_URL to the gateway's http:// "
        "or https:// address");
  }
  return HttpRequest{.method = method, .url = page + path, .ca_file = ca_file};
}

absl::StatusOr<std::string> ClientConfig::SignInLink() const {
  ASSIGN_OR_RETURN(const Json body, CallHttp("POST", "/sign-in-codes"));
  return page + "/#sign-in=" + TextOf(body, "code");
}

absl::StatusOr<ClientConfig> LocalClientConfig(const Invocation& invocation) {
  const Settings& settings = invocation.settings;
  const absl::StatusOr<RunState> state = RunState::Await(settings.home);
  if (state.ok()) {
    return ClientConfig{.gateway = state->services.at("gateway").grpc,
                        .ledger = state->services.at("ledger").grpc,
                        .executor = state->services.at("executor").grpc,
                        .ca_file = state->ca_file,
                        .local = true,
                        .page = state->http_url};
  }
  if (!invocation.environment.contains("AGENT_VAULT_GATEWAY_ADDRESS"))
    return state.status();
  return ClientConfig{.gateway = settings.gateway.grpc,
                      .ledger = settings.ledger.grpc,
                      .executor = settings.executor.grpc,
                      .ca_file = settings.ca_file.empty()
                                     ? settings.TlsOf("gateway").ca
                                     : settings.ca_file,
                      .local = true,
                      .page = UrlOf(settings, "http", settings.http)};
}

}  // namespace agentvault::cli
