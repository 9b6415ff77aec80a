#ifndef CLI_CONNECTION_H_
#define CLI_CONNECTION_H_

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "agentvault/v1/executor.grpc.pb.h"
#include "agentvault/v1/gateway.grpc.pb.h"
#include "cli/invocation.h"
#include "lib/access/credentials.h"
#include "lib/base/text.h"
#include "lib/net/http_client.h"
#include "lib/rpc/client.h"
#include "lib/rpc/remote_ledger.h"

namespace agentvault::cli {

// The services' addresses, and the credentials for calling them.
struct ClientConfig {
  CredentialSource Credentials() const {
    return [text = token] { return text; };
  }
  // For the gateway's HTTP server. The request has no token yet.
  absl::StatusOr<HttpRequest> RequestTo(const char* method,
                                        const std::string& path) const;
  // Sends that request with the token. Any status but 200 is an error.
  absl::StatusOr<Json> CallHttp(const char* method,
                                const std::string& path) const;
  // A link that opens the web page, signed in. It works once.
  absl::StatusOr<std::string> SignInLink() const;

  Address gateway;
  Address ledger;
  Address executor;
  std::string token;
  // Set if gRPC has TLS.
  Path ca_file;
  // These are the services of this AGENT_VAULT_HOME.
  bool local = false;
  // The web page's URL, if it is known.
  std::string page = {};
};

// For the services of this AGENT_VAULT_HOME, whatever AGENT_VAULT_URL says. It
// has no token.
absl::StatusOr<ClientConfig> LocalClientConfig(const Invocation& invocation);

using GatewayStub = v1::Gateway::Stub;
using ExecutorStub = v1::Executor::Stub;

// For a call that may have to fetch a large repository, or read a whole night.
inline constexpr Millis kLongDeadline = std::chrono::minutes(15);

template <typename Request>
Request ForTask(const std::string& id) {
  Request request;
  request.set_task_id(ToUtf8(id));
  return request;
}

// The CLI's client for the services. Thread-safe.
class Connection {
 public:
  // Connects to AGENT_VAULT_URL if it is set, and otherwise to the services
  // that `up` started. The local token is sent only to the latter.
  static absl::StatusOr<std::unique_ptr<Connection>> Open(
      const Invocation& invocation);
  explicit Connection(const ClientConfig& config);

  const ClientConfig& config() const { return config_; }
  RemoteLedger& ledger() { return *ledger_; }

  // `method` is such as &GatewayStub::List.
  template <typename Method, typename Request>
  auto CallGateway(Method method, const Request& request,
                   Millis deadline = kDefaultDeadline) {
    return gateway_.Call(gateway_stub_, method, request, deadline);
  }
  template <typename Method, typename Request>
  auto CallExecutor(Method method, const Request& request) {
    return executor_.Call(executor_stub_, method, request);
  }

  absl::StatusOr<v1::SubmitResponse> Submit(const v1::SubmitRequest& request);
  absl::StatusOr<v1::Task> Get(const std::string& id);
  absl::StatusOr<v1::Task> Cancel(const std::string& id);
  absl::Status Watch(const std::string& id,
                     const std::function<void(const v1::Task&)>& on_change);
  absl::StatusOr<v1::ExecutorStatus> GetExecutorStatus();

 private:
  const ClientConfig config_;
  const std::unique_ptr<RemoteLedger> ledger_;
  Peer gateway_;
  Peer executor_;
  GatewayStub gateway_stub_;
  ExecutorStub executor_stub_;
};

}  // namespace agentvault::cli

#endif  // CLI_CONNECTION_H_
