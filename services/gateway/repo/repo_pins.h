#ifndef SERVICES_GATEWAY_REPO_REPO_PINS_H_
#define SERVICES_GATEWAY_REPO_REPO_PINS_H_

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agentvault/v1/repos.pb.h"
#include "lib/record/ledger_api.h"

namespace agentvault::gateway {

// The added repositories: a fold over the "pins" topic. Each call reads only
// the commits that are new, so it also sees what another gateway has added.
// Thread-safe.
class RepoPins {
 public:
  explicit RepoPins(LedgerApi& ledger) : ledger_(ledger) {}

  // Nothing unless it is added.
  absl::StatusOr<std::optional<v1::AddedRepo>> Find(const std::string& repo);

  // By name.
  absl::StatusOr<std::vector<v1::ListReposResponse::Entry>> List();

 private:
  struct Latest {
    v1::Commit commit;
    // Read on first use.
    std::optional<v1::AddedRepo> definition;
  };

  absl::Status Refresh();
  absl::StatusOr<v1::AddedRepo> DefinitionOf(Latest& latest);

  LedgerApi& ledger_;
  std::mutex mutex_;  // Guards what follows.
  std::map<std::string, Latest> by_pin_name_;
  uint64_t next_position_ = 0;
};

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_REPO_REPO_PINS_H_
