// What the four services' `main` functions share.

#ifndef LIB_SERVER_SERVER_H_
#define LIB_SERVER_SERVER_H_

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

using ServiceAction = std::function<absl::Status(const Settings&)>;

// Handles `--help` and `--version`, sets up signals and logging, reads the
// settings, and calls `run`, after which it ends the process. With `--check`,
// it only reads the settings and calls `check_files`, if there is one.
int ServiceMain(const std::string& name, int argc, char** argv,
                const ServiceAction& run,
                const ServiceAction& check_files = nullptr);

struct ServerHooks {
  // Called once the ports are open.
  std::function<void()> on_start = [] {};
  // Called again and again after SIGTERM, until it says that no work is left,
  // the drain limit has passed, or another signal comes.
  std::function<bool()> drain = [] { return true; };
  // Must make the calls in flight return soon.
  std::function<void()> on_stop = [] {};
  // Why the service cannot do its work, if it cannot.
  std::function<absl::Status()> readiness = absl::OkStatus;
  // Brings gauges up to date.
  std::function<void()> on_scrape = [] {};
};

// Serves `service`, with health, reflection and metrics, until SIGTERM or
// SIGINT.
absl::Status ServeUntilStopped(const std::string& name, grpc::Service& service,
                               const Settings& settings,
                               const ServerHooks& hooks);

}  // namespace agentvault

#endif  // LIB_SERVER_SERVER_H_
