// What the four services' `main` functions share.

#ifndef LIB_RPC_SERVER_H_
#define LIB_RPC_SERVER_H_

#include <functional>
#include <string>

#include "absl/status/status.h"
#include "lib/config/settings.h"

namespace grpc {
class Service;
}  // namespace grpc

namespace agentvault {

// A service exits with this when starting it again would not help.
inline constexpr int kExitMisconfigured = 2;

// Handles `--help` and `--version`, sets up signals and logging, reads the
// settings, and calls `run`, after which it ends the process.
int ServiceMain(const std::string& name, int argc, char** argv,
                const std::function<absl::Status(const Settings&)>& run);

struct ServerHooks {
  // Called once the ports are open.
  std::function<void()> on_start = {};
  // Called on SIGTERM. Must make the calls in flight return soon.
  std::function<void()> on_stop = {};
  std::function<bool()> healthy = [] { return true; };
};

// Serves `service`, with health, reflection and metrics, until SIGTERM or
// SIGINT.
absl::Status ServeUntilStopped(grpc::Service& service,
                               const ServiceAddresses& addresses,
                               const ServerHooks& hooks);

}  // namespace agentvault

#endif  // LIB_RPC_SERVER_H_
