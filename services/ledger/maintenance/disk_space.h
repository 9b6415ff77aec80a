// Keeps enough free space on the ledger's disk for running tasks to end, and
// for erasing.

#ifndef SERVICES_LEDGER_MAINTENANCE_DISK_SPACE_H_
#define SERVICES_LEDGER_MAINTENANCE_DISK_SPACE_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "lib/config/settings.h"

namespace agentvault::ledger {

uint64_t FreeBytes(const Settings& settings);

// ResourceExhausted below the low-space mark.
absl::Status CheckFreeSpaceForTasks(const Settings& settings);

// Reserves 128 MiB in a file while there is free space, since even an erasure
// must be written first.
void TakeReserve(const Settings& settings);
// Call it just before the space is needed. Any sooner, and whatever is filling
// the disk would take that too.
void ReleaseReserveIfLow(const Settings& settings);
void ReleaseReserve(const Settings& settings);

}  // namespace agentvault::ledger

#endif  // SERVICES_LEDGER_MAINTENANCE_DISK_SPACE_H_
