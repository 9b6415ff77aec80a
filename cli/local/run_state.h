// What `up` leaves in AGENT_VAULT_HOME/run, so that other commands can find it.

#ifndef CLI_LOCAL_RUN_STATE_H_
#define CLI_LOCAL_RUN_STATE_H_

#include <sys/types.h>

#include <array>
#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "lib/base/json.h"
#include "lib/base/unique_fd.h"
#include "lib/config/settings.h"

namespace agentvault::cli {

// In the order in which they start.
inline constexpr std::array<const char*, 4> kServices = {"ledger", "executor",
                                                         "planner", "gateway"};

struct RunState {
  struct Service {
    pid_t pid = 0;
    Address grpc;
    std::string metrics_url;
  };

  // Unavailable unless a supervisor is running and has started the services.
  static absl::StatusOr<RunState> Read(const Path& home);
  // The same, but a supervisor that runs gets a moment to write it.
  static absl::StatusOr<RunState> Await(const Path& home);
  static Path File(const Path& home) { return home / "run/state.json"; }

  // As the file holds it, and as `up --json` shows it.
  Json ToJson() const;

  pid_t supervisor = 0;
  std::string http_url;
  // Set if gRPC has TLS.
  Path ca_file;
  std::map<std::string, Service> services;
};

// The supervisor holds this lock for as long as it lives. FailedPrecondition if
// another does.
absl::StatusOr<UniqueFd> LockAsSupervisor(const Path& home);

// A second lock, on the home itself, by which the supervisor is found even if
// run/ is deleted. Closing any other descriptor of that directory would release
// it.
absl::StatusOr<UniqueFd> MarkAsSupervised(const Path& home);

// 0 if none is running.
pid_t FindSupervisor(const Path& home);

// Returns once they have stopped. False if they were not running.
absl::StatusOr<bool> StopServices(const Path& home);

Path LogFileOf(const Path& home, const std::string& program);

// The URL of an address. `port` is "http" or "metrics".
std::string UrlOf(const Settings& settings, const std::string& port,
                  const Address& address);

}  // namespace agentvault::cli

#endif  // CLI_LOCAL_RUN_STATE_H_
