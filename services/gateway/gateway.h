#ifndef SERVICES_GATEWAY_GATEWAY_H_
#define SERVICES_GATEWAY_GATEWAY_H_

#include <functional>
#include <memory>
#include <string>

#include "lib/base/time_source.h"
#include "lib/config/settings.h"
#include "lib/crypto/key_file.h"
#include "lib/record/commit.h"
#include "lib/rpc/remote_ledger.h"
#include "lib/task/task_reader.h"
#include "services/gateway/forge/forge.h"
#include "services/gateway/peers/peers.h"
#include "services/gateway/repo/location.h"
#include "services/gateway/repo/repo_pins.h"
#include "services/gateway/repo/source_store.h"

namespace agentvault::gateway {

// Duties that one gateway at a time has. They are leased as tasks are, by ids
// that no task can have.
inline constexpr const char* kScheduleDuty =
    "00000000-0000-0000-0000-000000000001";
inline constexpr const char* kDropDuty = "00000000-0000-0000-0000-000000000002";

// What all parts of a gateway share. Thread-safe.
struct Gateway {
  // Signs it, and appends it under this gateway's lease.
  absl::Status Append(Draft draft) const;
  // Takes or renews that lease. FailedPrecondition if another gateway has it.
  absl::StatusOr<v1::AcquireLeaseResponse> Lease(
      const std::string& task_id) const;
  // The same for a duty. False if another gateway has it.
  absl::StatusOr<bool> HasDuty(const std::string& duty) const;
  // The task that `id`, or a prefix of it, names, as it is now.
  absl::StatusOr<TaskReader> Read(const std::string& id) const;
  // Checks a task or a range of time, against this home's root key if it has
  // one.
  absl::StatusOr<v1::Verdict> Verify(const std::string& task_id,
                                     const v1::TimeRange& time = {}) const;
  // Location::Find, with the repositories that are added now.
  absl::StatusOr<Location> Locate(const ConfigFile& config,
                                  const std::string& named,
                                  bool any_local) const;

  const Settings& settings;
  RemoteLedger& ledger;
  Peers& peers;
  KeyFile key;
  SourceStore sources;
  // The name that it takes leases in. It is the same after a restart.
  std::string name;

  // Tests replace these two, and `ledger` and `peers`.
  TimeSource& time = TimeSource::Real();
  std::function<std::unique_ptr<Forge>(const Location&, ForgeControl)>
      open_forge = Forge::For;

  mutable RepoPins added{ledger};
};

// The next commit of the task's chain. It cites `cause`, unless that is null.
Draft OnHead(const TaskReader& task, const Record* cause = nullptr);

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_GATEWAY_H_
