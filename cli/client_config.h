#ifndef CLI_CLIENT_CONFIG_H_
#define CLI_CLIENT_CONFIG_H_

#include <string>

#include "absl/status/statusor.h"
#include "cli/console.h"
#include "lib/access/credentials.h"
#include "lib/net/http_client.h"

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

// Asks the gateway at AGENT_VAULT_URL where the other services are.
absl::StatusOr<ClientConfig> RemoteClientConfig(const Invocation& invocation);

}  // namespace agentvault::cli

#endif  // CLI_CLIENT_CONFIG_H_
