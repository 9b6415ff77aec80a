#ifndef SERVICES_EXECUTOR_RECORD_PINS_H_
#define SERVICES_EXECUTOR_RECORD_PINS_H_

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "agentvault/v1/agents.pb.h"
#include "agentvault/v1/repos.pb.h"
#include "lib/crypto/key_file.h"
#include "lib/record/ledger_api.h"

namespace agentvault::executor {

// Something that a pin can name, as it is now.
struct Pinnable {
  std::string name;
  std::string hash;
  // For a tool.
  std::string definition = {};
};

// The hash that each tool and image must have: a fold over the "pins" topic.
// Thread-safe.
class Pins {
 public:
  Pins(LedgerApi& ledger, KeyFile key)
      : ledger_(ledger), key_(std::move(key)) {}

  // Pins what this release ships, if that differs from what the last one did.
  // So an upgrade raises no alarm, and a restart undoes nothing that was
  // accepted. A tool that the operator has replaced keeps its pin.
  absl::Status PinShipped(const Pinnable& shipped);

  // Pins it only if it never has been.
  absl::Status PinFirstUse(const Pinnable& actual);

  // Returns the id of the pin's commit.
  absl::StatusOr<std::string> Accept(const Pinnable& actual,
                                     const std::string& admin);

  // The pinned hash, or "" if there is none. Unless that is `actual`'s, the
  // ledger is read again first. What this executor shipped stays good when
  // another ships something else, as in a rolling upgrade.
  absl::StatusOr<std::string> PinnedHash(const Pinnable& actual);

  // What an admin last said of the repository. Nothing unless it is added.
  absl::StatusOr<std::optional<v1::AddedRepo>> FindRepo(
      const std::string& repo);
  // The same for a coding agent.
  absl::StatusOr<std::optional<v1::AddedAgent>> FindAgent(
      const std::string& name);

 private:
  template <typename Added>
  absl::StatusOr<std::optional<Added>> FindAdded(const std::string& pin_name);

  struct Pinned {
    std::string hash;
    std::string commit;
    v1::BlobRef definition;
    bool was_shipped = false;
    std::set<std::string> ever_shipped;
    std::string shipped_here;
  };

  absl::Status Refresh();
  absl::Status Append(const Pinnable& pinnable, v1::Pin::Reason reason,
                      const std::string& admin = "");

  LedgerApi& ledger_;
  const KeyFile key_;
  std::mutex mutex_;
  std::map<std::string, Pinned> pinned_;
  uint64_t next_position_ = 0;
};

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_RECORD_PINS_H_
