#include "services/executor/egress/proxy.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "lib/base/json.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/catalog/ecosystems.h"
#include "lib/config/dotenv.h"
#include "re2/re2.h"
#include "services/executor/policy/egress_rules.h"
#include "services/executor/warden/layout.h"

namespace agentvault::executor {
namespace {

constexpr absl::string_view kChatPath = "/v1/chat/completions";

std::string OwnUrl() {
  return absl::StrCat("http://127.0.0.1:", warden::kProxyPort);
}

// Sets the request's origin, and leaves only the path and the query in its
// target.
absl::Status Locate(ProxyRequest& request,
                    const std::optional<Origin>& tunnel) {
  static const LazyRE2 kAbsolute = {R"((?i)http(s?)://([^/?#]*)(.*))"};
  std::string secure;
  std::string authority;
  std::string rest;
  if (tunnel) {
    request.origin = *tunnel;
  } else if (RE2::FullMatch(request.target, *kAbsolute, &secure, &authority,
                            &rest)) {
    ASSIGN_OR_RETURN(request.origin, Origin::Parse(authority, !secure.empty()));
    request.target = rest.starts_with('/') ? rest : "/" + rest;
  } else {
    ASSIGN_OR_RETURN(
        request.origin,
        Origin::Parse(absl::StripPrefix(OwnUrl(), "http://"), /*tls=*/false));
  }
  const std::string host = request.Header("host");
  if (Origin::Parse(host, request.origin.tls).value_or(Origin()) !=
      request.origin) {
    return Invalid("the request's Host header names a different host, '",
                   OneLine(host, 260), "'");
  }
  return CheckTarget(request.target);
}

v1::Exchange Describe(const ProxyRequest& request) {
  v1::Exchange exchange;
  exchange.set_method(request.method.substr(0, 20));
  exchange.set_host(request.origin.host);
  exchange.set_port(request.origin.port);
  exchange.set_path(ToUtf8(request.target));
  exchange.set_sent_bytes(request.method.size() + request.target.size() +
                          request.HeaderLines().size() + request.body.size());
  return exchange;
}

// The step may have a credential of its own, in a header of any name.
bool IsPlainDownload(const ProxyRequest& request) {
  static const RE2 kUsual(
      "accept(-.*)?|cache-control|connection|content-length|git-protocol|host|"
      "if-.*|pragma|proxy-connection|range|referer|user-agent" +
      Alternatives(AllEcosystems().download_headers()));
  return (request.method == "GET" || request.method == "HEAD") &&
         request.body.empty() &&
         std::ranges::all_of(request.headers, [](const auto& header) {
           return RE2::FullMatch(header.first, kUsual);
         });
}

std::string ChatError(absl::string_view message) {
  return DumpJson(
      {{"error", {{"message", absl::StrCat("agent-vault: ", message)}}}});
}

}  // namespace

std::vector<std::string> Proxy::Environment() const {
  std::vector<std::string> environment;
  const auto set = [&environment](std::initializer_list<std::string> names,
                                  const std::string& value) {
    for (const std::string& name : names) {
      environment.push_back(absl::StrCat(name, "=", value));
    }
  };
  for (const std::string& name : policy_.secrets().NamesIn(grants_.profiles)) {
    set({name}, PlaceholderFor(name));
  }
  set({"http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"}, OwnUrl());
  // That address is the sandbox's own, unless a rule means the executor's.
  set({"no_proxy", "NO_PROXY"},
      HasRuleFor("127.0.0.1")
          ? (grants_.has_agent ? absl::StrCat("127.0.0.1:", warden::kModelPort)
                               : "")
          : "127.0.0.1");
  set({"SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO"},
      warden::kProxyCaFile);
  for (const std::string& name : AllEcosystems().ca_bundle_variables())
    set({name}, warden::kProxyCaFile);
  if (grants_.call_model) {
    set({"OPENAI_BASE_URL", "OPENAI_API_BASE"}, OwnUrl() + "/v1");
    set({"OPENAI_API_KEY"}, "none");
  }
  return environment;
}

void Proxy::Serve(Stream& stream, const std::stop_token& stop) {
  ++connections_;
  ServeRequests(stream, std::nullopt, stop);
  --connections_;
}

void Proxy::ServeRequests(Stream& stream, const std::optional<Origin>& tunnel,
                          const std::stop_token& stop) {
  RequestReader reader(stream, body_budget_);
  Upstream upstream;
  for (bool open = true; open;) {
    absl::StatusOr<std::optional<ProxyRequest>> next = reader.Next();
    if (next.ok() && !next->has_value()) return;
    Call call{next.ok() ? std::move(*next).value_or(ProxyRequest())
                        : ProxyRequest{.origin = tunnel.value_or(Origin())},
              {stream, call.request, policy_.secrets().masker()},
              upstream,
              stop};

    if (const absl::Status capacity = journal_.CheckCapacity();
        !capacity.ok()) {
      journal_.AddBlock({v1::BLOCK_CLASS_RESOURCE_EXHAUSTION, "exceed",
                         "the proxy's limit on requests",
                         std::string(capacity.message())});
      call.response.Answer(
          429, absl::StrCat("agent-vault: ", capacity.message(), "\n"));
      return;
    }
    if (!next.ok()) {
      Refuse(call, absl::StrCat("the request is malformed: ",
                                next.status().message()));
      return;
    }
    if (!tunnel && call.request.method == "CONNECT") {
      return ServeTunnel(stream, call, reader.TakeRest());
    }
    // Near the connection limit, an idle connection would keep another waiting.
    if (connections_ > warden::kMaxProxyConnections * 3 / 4) {
      call.request.keep_alive = false;
    }
    open = Handle(call, tunnel) && call.request.keep_alive;
  }
}

// A tunnel to any host is accepted, because it ends at this proxy. The requests
// inside it are then checked and recorded one by one.
void Proxy::ServeTunnel(Stream& stream, Call& call, const std::string& first) {
  const absl::StatusOr<Origin> origin =
      Origin::Parse(std::exchange(call.request.target, ""), /*tls=*/true);
  if (!origin.ok()) {
    Refuse(call, origin.status().message());
    return;
  }
  call.request.origin = *origin;
  stream.Write("HTTP/1.1 200 Connection established\r\n\r\n");
  const absl::StatusOr<std::unique_ptr<Stream>> inside =
      authority_.Accept(stream, first, origin->host);
  if (inside.ok()) return ServeRequests(**inside, *origin, call.stop);
  Refuse(call, inside.status().message());
}

bool Proxy::Handle(Call& call, const std::optional<Origin>& tunnel) {
  if (const absl::Status located = Locate(call.request, tunnel);
      !located.ok()) {
    return Refuse(call, located.message());
  }
  return call.request.origin.Url() == OwnUrl() ? CallModel(call)
                                               : Forward(call);
}

const PolicyFile::EgressRule* Proxy::RuleFor(
    const ProxyRequest& request) const {
  if (const auto* rule = FindRule(policy_.file(), grants_.profiles, request))
    return rule;
  const auto rule = std::ranges::find_if(
      source_rules_, [&](const auto& each) { return Allows(each, request); });
  return rule == source_rules_.end() ? nullptr : &*rule;
}

bool Proxy::HasRuleFor(const std::string& host) const {
  const auto applies = [&](const PolicyFile::EgressRule& rule) {
    return rule.host() == host &&
           std::ranges::count(grants_.profiles, rule.profile()) > 0;
  };
  return std::ranges::any_of(policy_.file().egress(), applies) ||
         std::ranges::any_of(source_rules_, applies);
}

std::string Proxy::RemedyFor(const ProxyRequest& request,
                             const PolicyFile::EgressRule* rule,
                             const std::string& address) const {
  if (!grants_.repo.empty() && policy_.file().sources_grant_egress() &&
      FindRule(policy_.file(), grants_.profiles, request) == nullptr) {
    return SourceRemedy(grants_.repo, request, address);
  }
  if (rule != nullptr) return NarrowestRule(request, rule->profile(), address);
  return NarrowestRule(request,
                       grants_.profiles.empty() ? "NAME" : grants_.profiles[0]);
}

bool Proxy::Forward(Call& call) {
  const ProxyRequest& request = call.request;
  Headers headers = request.headers;
  const absl::StatusOr<std::vector<std::string>> secrets =
      policy_.secrets().Insert(request, grants_.profiles, headers);
  if (!secrets.ok()) return Refuse(call, secrets.status().message());
  const PolicyFile::EgressRule* rule = RuleFor(request);
  if (rule == nullptr) {
    return Refuse(
        call,
        source_rules_.empty()
            ? "no egress rule in this step's profiles allows the request"
            : "it is not a download from one of the repository's package "
              "sources",
        RemedyFor(request, nullptr, ""));
  }

  call.exchange = Describe(request);
  call.exchange.mutable_secrets()->Assign(secrets->begin(), secrets->end());
  absl::Status status =
      secrets->empty() && IsPlainDownload(request)
          ? absl::OkStatus()
          : Annotate(journal_.RecordBeforeSending(request, call.exchange),
                     "the request was not sent, because it could not be "
                     "recorded in the ledger");
  if (status.ok()) {
    status = call.upstream.Forward(request, headers, *rule, call.stop,
                                   call.response, call.exchange);
    if (absl::IsPermissionDenied(status)) {
      return Refuse(call, status.message(),
                    RemedyFor(request, rule, call.exchange.address()));
    }
  }
  call.exchange.set_verdict(status.ok() ? v1::Exchange::VERDICT_FORWARDED
                                        : v1::Exchange::VERDICT_FAILED);
  journal_.Add(call.exchange);
  if (status.ok()) return call.response.Finish();
  journal_.NoteFailure(status);
  if (!call.response.started()) {
    // Not 502, which some clients do not retry, as they would a failed
    // connection.
    return call.response.Answer(
        503, absl::StrCat("agent-vault: ", status.message(), "\n"));
  }
  // Once a response has begun, only closing the connection can show that it is
  // truncated.
  call.response.Flush();
  return false;
}

bool Proxy::CallModel(Call& call) {
  if (!grants_.call_model) {
    return Refuse(call, "this step may not call the model");
  }
  if (call.request.method != "POST" || call.request.target != kChatPath) {
    return Refuse(call, absl::StrCat("only POST ", kChatPath,
                                     " is relayed to the model"));
  }
  const absl::StatusOr<v1::RelayChatResponse> reply = grants_.call_model(
      policy_.secrets().masker().Mask(call.request.body), call.stop);
  if (absl::IsInvalidArgument(reply.status())) {
    return Refuse(call, reply.status().message());
  }
  if (absl::IsResourceExhausted(reply.status())) {
    return Refuse(call, reply.status().message(), "",
                  v1::BLOCK_CLASS_RESOURCE_EXHAUSTION);
  }

  call.exchange = Describe(call.request);
  call.exchange.set_verdict(reply.ok() ? v1::Exchange::VERDICT_FORWARDED
                                       : v1::Exchange::VERDICT_FAILED);
  call.exchange.set_status(reply.ok() ? reply->http_status() : 0);
  call.exchange.set_received_bytes(reply.ok() ? reply->body().size() : 0);
  journal_.Add(call.exchange);
  if (reply.ok()) {
    return call.response.Answer(static_cast<int>(reply->http_status()),
                                reply->body(), reply->content_type());
  }
  return call.response.Answer(IsTransient(reply.status()) ? 503 : 400,
                              ChatError(reply.status().message()),
                              "application/json");
}

bool Proxy::Refuse(Call& call, absl::string_view why, const std::string& remedy,
                   v1::BlockClass block_class) {
  const ProxyRequest& request = call.request;
  v1::Exchange exchange = Describe(request);
  exchange.set_verdict(v1::Exchange::VERDICT_REFUSED);
  exchange.set_address(call.exchange.address());
  journal_.Add(exchange);

  const std::string place =
      (request.origin.host.empty() ? "" : request.origin.Url()) +
      request.target;
  journal_.AddBlock({block_class, "send",
                     absl::StrCat(request.method.empty() ? "a malformed request"
                                                         : exchange.method(),
                                  place.empty() ? "" : " ", place),
                     std::string(why), remedy});
  return call.response.Answer(
      403, absl::StrCat("agent-vault: this request was refused, and the "
                        "attempt was recorded: ",
                        why, "\n"));
}

}  // namespace agentvault::executor
