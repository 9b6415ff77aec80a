#ifndef SERVICES_EXECUTOR_EGRESS_PROXY_H_
#define SERVICES_EXECUTOR_EGRESS_PROXY_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "agentvault/v1/planner.pb.h"
#include "lib/config/dotenv.h"
#include "services/executor/egress/journal.h"
#include "services/executor/egress/request_reader.h"
#include "services/executor/egress/tls.h"
#include "services/executor/egress/upstream.h"
#include "services/executor/policy/policy.h"
#include "services/executor/policy/source_rules.h"

namespace agentvault::executor {

// Has the planner call the model. planner.proto documents it. Thread-safe.
using ChatRelay = std::function<absl::StatusOr<v1::RelayChatResponse>(
    const v1::RelayChatRequest&, const std::stop_token&)>;

// What one step may reach through the proxy.
struct EgressGrants {
  // Profiles of the policy's egress rules.
  std::vector<std::string> profiles;
  // Set if the step may call the model. It is given a request's body.
  std::function<absl::StatusOr<v1::RelayChatResponse>(const std::string&,
                                                      const std::stop_token&)>
      call_model;
  // For a fetch: the added repository or the agent's pin, and the package
  // sources that an admin confirmed for it.
  std::string repo = {};
  std::vector<v1::PackageSource> sources = {};
  // The step runs a coding agent, whose calls must not go to the proxy.
  bool has_agent = false;
};

// One step's proxy. It terminates all TLS, checks each request, and refuses any
// that no rule allows. Thread-safe. Its arguments must outlive it.
class Proxy {
 public:
  Proxy(const Policy& policy, const CertificateAuthority& authority,
        EgressGrants grants, Journal& journal)
      : policy_(policy),
        authority_(authority),
        grants_(std::move(grants)),
        source_rules_(RulesForSources(policy.file(), grants_.sources)),
        journal_(journal) {}

  // "NAME=value" pairs that point common clients at the proxy, and the secrets'
  // placeholders.
  std::vector<std::string> Environment() const;

  // Returns when the connection has ended.
  void Serve(Stream& stream, const std::stop_token& stop);

 private:
  // One request in progress.
  struct Call {
    ProxyRequest request;
    ResponseWriter response;
    Upstream& upstream;
    const std::stop_token& stop;
    v1::Exchange exchange = {};
  };

  // `tunnel` is the target of the CONNECT that `stream` is inside, if it is.
  void ServeRequests(Stream& stream, const std::optional<Origin>& tunnel,
                     const std::stop_token& stop);
  void ServeTunnel(Stream& stream, Call& call, const std::string& first);
  // Each of these says whether the connection can take another request.
  bool Handle(Call& call, const std::optional<Origin>& tunnel);
  bool Forward(Call& call);
  bool CallModel(Call& call);
  bool Refuse(Call& call, absl::string_view why, const std::string& remedy = "",
              v1::BlockClass block_class = v1::BLOCK_CLASS_NETWORK_EXFIL);

  // Null if none allows it. The policy's come first, since they can name a CA.
  const PolicyFile::EgressRule* RuleFor(const ProxyRequest& request) const;
  bool HasRuleFor(const std::string& host) const;
  // For a request that no rule allows, or that `rule` does but for its address.
  std::string RemedyFor(const ProxyRequest& request,
                        const PolicyFile::EgressRule* rule,
                        const std::string& address) const;

  const Policy& policy_;
  const CertificateAuthority& authority_;
  const EgressGrants grants_;
  const std::vector<PolicyFile::EgressRule> source_rules_;
  Journal& journal_;
  std::atomic<size_t> connections_ = 0;
  std::atomic<int64_t> body_budget_ = 2 * kMaxRequestBodyBytes;
};

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_EGRESS_PROXY_H_
