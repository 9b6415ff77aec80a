// Every setting, read from the environment. `.env.example` documents them.

#ifndef LIB_CONFIG_SETTINGS_H_
#define LIB_CONFIG_SETTINGS_H_

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "lib/base/files.h"
#include "lib/base/time.h"
#include "lib/config/dotenv.h"

namespace agentvault {

struct Address {
  // Takes "HOST:PORT" or "[IPV6]:PORT".
  static absl::StatusOr<Address> Parse(absl::string_view text);
  std::string ToString() const;
  bool IsLoopback() const;

  std::string host = "127.0.0.1";
  int port = 0;
};

// Where a service listens, and so where the others call it.
struct ServiceAddresses {
  Address grpc;
  Address metrics;
};

// PEM files, which may be replaced at any time. With none, there is no TLS.
struct TlsFiles {
  bool empty() const { return ca.empty() && certificate.empty(); }

  Path ca = {};
  Path certificate = {};
  Path key = {};
};

// A port that a service may open.
struct Listener {
  // The error for a port that cannot be opened.
  absl::Status Taken() const;

  Address address;
  // The setting that gave the address.
  std::string setting;
  TlsFiles tls;
};

enum class LlmApi : std::uint8_t { kChat, kResponses, kAnthropic };

// In dollars for a million tokens.
struct LlmPrices {
  double input = 0;
  double cached_input = 0;
  double cache_write = 0;
  double output = 0;
};

struct LlmSettings {
  // What a request to that API must carry, the key included.
  std::vector<std::string> Headers(LlmApi for_api) const;

  // The API's base, such as "https://host/v1". Empty means mock mode.
  std::string url;
  // Empty, or Azure's "?api-version=...".
  std::string query;
  LlmApi api = LlmApi::kChat;
  // The operator chose `api`, so the planner may not switch to another.
  bool api_is_set = false;
  std::string model;
  std::string key;
  uint64_t context_tokens = 32768;
  // 0 lets the planner choose, and raise it after a reply is cut off.
  uint64_t max_output_tokens = 0;
  // Such as "high". Empty leaves it to the API's adapter.
  std::string reasoning;
  // How long a reply may be silent.
  Millis timeout = std::chrono::minutes(10);
  // Calls that may be under way at once.
  uint64_t concurrency = 8;
  // The same for a coding agent's, which would wait just as long here as there.
  uint64_t agents_concurrency = 8;
  bool tools = true;
  // Absent if the operator gave none.
  std::optional<LlmPrices> prices;
};

// How long one reply may take while it keeps streaming.
inline constexpr std::chrono::hours kLongestModelCall{2};

struct Settings {
  // A bad value is InvalidArgument, naming the setting.
  static absl::StatusOr<Settings> From(const Environment& environment);

  // `service` is "gateway", "planner", "executor" or "ledger".
  const ServiceAddresses& AddressesOf(absl::string_view service) const;

  // `port` is "grpc", "metrics" or "http". Empty if that is in plain text.
  TlsFiles TlsOf(const std::string& service,
                 const std::string& port = "grpc") const;
  // FailedPrecondition if it would be plain text beyond loopback, unasked.
  absl::StatusOr<Listener> ListenerOf(const std::string& service,
                                      const std::string& port) const;

  Path KeyFile(absl::string_view role) const;
  Path RootKeyFile() const { return home / "keys" / "root.vkey"; }
  Path LocalTokenFile() const { return home / "keys" / "local.token"; }
  Path LedgerDirectory() const { return home / "ledger"; }
  Path PolicyFile() const { return home / "policy.toml"; }
  Path GatewayFile() const { return home / "gateway.toml"; }
  Path DataDirectory() const { return home / "data"; }
  // Checkpoints that the log is known to have signed. They lie outside the
  // store, so that putting an older store in its place shows.
  Path CheckpointDirectory() const { return home / "checkpoints"; }

  Path home;
  // Holds the sandbox image and bubblewrap's workspaces.
  Path cache;

  Address http{.port = 8000};
  // Names besides localhost and addresses that a request's Host may have.
  std::vector<std::string> http_hosts;
  ServiceAddresses gateway{{.port = 8001}, {.port = 8011}};
  ServiceAddresses planner{{.port = 8002}, {.port = 8012}};
  ServiceAddresses executor{{.port = 8003}, {.port = 8013}};
  ServiceAddresses ledger{{.port = 8004}, {.port = 8014}};

  // Holds a folder of certificates for each service.
  Path tls_directory;
  Path http_tls_directory;
  // The ports that stay in plain text, wherever they listen.
  std::set<std::string> plaintext;

  uint64_t workers = 4;
  uint64_t queue_limit = 1000;
  Millis outage_limit = std::chrono::minutes(10);

  // Each is "VERIFIER_KEY@URL".
  std::vector<std::string> witnesses;
  // How long an ended task keeps its blobs. 0 means for ever.
  Millis retention{0};
  uint64_t min_free_mib = 256;

  LlmSettings llm;

  // "docker", "bubblewrap", or empty to choose on first start.
  std::string sandbox;
  Path docker_socket = "/var/run/docker.sock";
  // For bubblewrap under cgroup v2: a directory that this user may manage.
  Path cgroup;
  // What the running sandboxes may be promised together. 0 means the host's.
  uint64_t sandbox_memory_mib = 0;
  Millis drain_limit = std::chrono::minutes(5);

  // For the CLI: a remote gateway.
  std::string url;
  std::string token;
  Path ca_file;
};

// True for a setting that only the planner may see.
bool IsPlannerSetting(absl::string_view name);

// InvalidArgument, with the nearest name, for an AGENT_VAULT_ variable that no
// program or script of ours reads.
absl::Status CheckSettingNames(const Environment& environment);

}  // namespace agentvault

#endif  // LIB_CONFIG_SETTINGS_H_
