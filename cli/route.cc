#include "cli/route.h"

#include <algorithm>
#include <tuple>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "agentvault/v1/gateway.grpc.pb.h"
#include "cli/local/local_token.h"
#include "cli/local/run_state.h"
#include "lib/base/text.h"
#include "lib/net/http_client.h"
#include "lib/rpc/client.h"
#include "re2/re2.h"

namespace agentvault::cli {
namespace {

absl::StatusOr<v1::Endpoints> AskOverRest(const Route& route) {
  const absl::StatusOr<HttpResponse> response =
      Fetch({.url = route.page + "/endpoints",
             .headers = {"Authorization: Bearer " + route.token},
             .ca_file = route.ca_file});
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

absl::StatusOr<Route> FindRemote(const Invocation& invocation) {
  const Settings& settings = invocation.settings;
  static const LazyRE2 kUrl = {
      R"((?:(https?|grpcs?)://)?((\[[^\]]+\]|[^/:]+)(?::\d+)?)(?:/.*)?)"};
  std::string scheme;
  std::string authority;
  std::string host;
  if (!RE2::FullMatch(settings.url, *kUrl, &scheme, &authority, &host)) {
    return Invalid(
        "AGENT_VAULT_URL: expected HOST:PORT after http://, https://, grpc:// "
        "or grpcs://");
  }
  if (settings.token.empty()) {
    return Invalid("AGENT_VAULT_URL is set, so set AGENT_VAULT_TOKEN");
  }
  // Or the calls that follow would carry the token in plain text.
  if (scheme.ends_with('s') && settings.ca_file.empty()) {
    return Invalid(
        "AGENT_VAULT_URL has TLS, so set AGENT_VAULT_CA_FILE to the services' "
        "ca.crt");
  }
  Route route{.token = settings.token, .ca_file = settings.ca_file};
  v1::Endpoints endpoints;
  if (absl::StartsWith(scheme, "http")) {
    route.page = std::string(absl::StripSuffix(settings.url, "/"));
    ASSIGN_OR_RETURN(endpoints, AskOverRest(route));
  } else {
    ASSIGN_OR_RETURN(route.gateway, Address::Parse(authority));
    const Peer gateway("gateway", route.gateway, route.Credentials(),
                       {route.ca_file});
    v1::Gateway::Stub stub(gateway.channel());
    ASSIGN_OR_RETURN(endpoints,
                     gateway.Call(stub, &v1::Gateway::Stub::GetEndpoints,
                                  v1::GetEndpointsRequest()));
    endpoints.set_gateway(authority);
  }
  for (const auto& [name, text, address] :
       {std::tuple("gateway", endpoints.gateway(), &route.gateway),
        std::tuple("ledger", endpoints.ledger(), &route.ledger),
        std::tuple("executor", endpoints.executor(), &route.executor)}) {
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
  return route;
}

}  // namespace

absl::StatusOr<Route> FindLocalRoute(const Invocation& invocation) {
  Settings settings = invocation.settings;
  if (settings.ca_file.empty()) settings.ca_file = settings.TlsOf("gateway").ca;
  const absl::StatusOr<RunState> state = RunState::Await(settings.home);
  if (state.ok()) {
    state->ApplyTo(settings);
  } else if (!invocation.environment.contains("AGENT_VAULT_GATEWAY_ADDRESS")) {
    return state.status();
  }
  const char* scheme =
      settings.TlsOf("gateway", "http").empty() ? "http://" : "https://";
  return Route{
      settings.gateway.grpc,
      settings.ledger.grpc,
      settings.executor.grpc,
      /*token=*/"",
      settings.ca_file,
      /*local=*/true,
      state.ok() ? state->HttpUrl() : scheme + settings.http.ToString()};
}

absl::StatusOr<Route> FindRoute(const Invocation& invocation) {
  const Settings& settings = invocation.settings;
  if (!std::ranges::all_of(settings.token, absl::ascii_isgraph)) {
    return Invalid("AGENT_VAULT_TOKEN is not a token");
  }
  const absl::StatusOr<RunState> state = RunState::Read(settings.home);
  const bool is_ours =
      state.ok() && absl::StripSuffix(settings.url, "/") == state->HttpUrl();
  if (!settings.ca_file.empty()) {
    RETURN_IF_ERROR(
        Annotate(ReadFile(settings.ca_file).status(), "AGENT_VAULT_CA_FILE"));
  }
  if (!settings.url.empty() && !is_ours) return FindRemote(invocation);
  ASSIGN_OR_RETURN(Route route, FindLocalRoute(invocation));
  route.token = settings.token;
  if (route.token.empty()) {
    ASSIGN_OR_RETURN(route.token, LocalToken(invocation));
  }
  return route;
}

}  // namespace agentvault::cli
