#ifndef CLI_ROUTE_H_
#define CLI_ROUTE_H_

#include <string>

#include "absl/status/statusor.h"
#include "cli/console.h"
#include "lib/access/credentials.h"

namespace agentvault::cli {

// Where the CLI's calls go, and what they show.
struct Route {
  CredentialSource Credentials() const {
    return [text = token] { return text; };
  }

  Address gateway;
  Address ledger;
  Address executor;
  std::string token;
  // Set if gRPC has TLS.
  Path ca_file;
  bool local = false;
  // The web page's URL, if it is known.
  std::string page = {};
};

// To this home's own services, whatever AGENT_VAULT_URL says. It has no token.
absl::StatusOr<Route> FindLocalRoute(const Invocation& invocation);

// See Connection::Open.
absl::StatusOr<Route> FindRoute(const Invocation& invocation);

}  // namespace agentvault::cli

#endif  // CLI_ROUTE_H_
