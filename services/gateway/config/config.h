#ifndef SERVICES_GATEWAY_CONFIG_CONFIG_H_
#define SERVICES_GATEWAY_CONFIG_CONFIG_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "agentvault/v1/record.pb.h"
#include "lib/config/settings.h"
#include "services/gateway/config/config.pb.h"

namespace agentvault::gateway {

// The operator's gateway.toml over the shipped one, checked. An error names the
// line.
absl::StatusOr<ConfigFile> LoadConfig(const Settings& settings);
absl::StatusOr<ConfigFile> ParseConfig(const std::string& text,
                                       const std::string& name);

v1::Budget ToBudget(const ConfigFile::Budget& budget);

inline uint64_t MaxRepoBytes(const ConfigFile& config) {
  return uint64_t{config.max_repo_mib()} << 20;
}

// One line, read anew for each use so that it can be replaced.
absl::StatusOr<std::string> ReadSecret(const std::string& file);

// Reads every one that the config names.
absl::Status CheckSecrets(const ConfigFile& config);

// Those of a config that has been checked.
absl::TimeZone ZoneOf(const ConfigFile& config,
                      const ConfigFile::Schedule& schedule = {});

struct Night {
  absl::Time start;
  absl::Time end;
  absl::Time next_start;
};
// Counted back from the one that began last.
Night NightAt(const ConfigFile& config, absl::Time now, int nights_ago = 0);

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_CONFIG_CONFIG_H_
