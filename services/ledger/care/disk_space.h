// Keeps room on the ledger's disk for running tasks to end, and for erasing.

#ifndef SERVICES_LEDGER_CARE_DISK_SPACE_H_
#define SERVICES_LEDGER_CARE_DISK_SPACE_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "lib/config/settings.h"

namespace agentvault::ledger {

uint64_t FreeBytes(const Settings& settings);

// ResourceExhausted below the low-space mark.
absl::Status CheckRoomForTasks(const Settings& settings);

// Holds 128 MiB in a file while there is room, since even an erasure has to be
// written first.
void TakeReserve(const Settings& settings);
// Call it just before the room is needed. Any sooner, and whatever is filling
// the disk would take that too.
void ReleaseReserveIfLow(const Settings& settings);
void ReleaseReserve(const Settings& settings);

}  // namespace agentvault::ledger

#endif  // SERVICES_LEDGER_CARE_DISK_SPACE_H_
