#include "services/ledger/maintenance/disk_space.h"

#include <fcntl.h>
#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "lib/base/files.h"
#include "lib/base/unique_fd.h"

namespace agentvault::ledger {
namespace {

// An erasure flushes what is in memory, and rewrites files before it can delete
// the old ones.
constexpr uint64_t kReserveBytes = uint64_t{128} << 20;

Path ReserveFile(const Settings& settings) {
  return settings.home / "ledger.reserve";
}

}  // namespace

uint64_t FreeBytes(const Settings& settings) {
  return agentvault::FreeBytes(settings.LedgerDirectory()).value_or(0);
}

absl::Status CheckFreeSpaceForTasks(const Settings& settings) {
  const uint64_t free_mib = FreeBytes(settings) >> 20;
  if (free_mib >= settings.min_free_mib) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat("the ledger's disk has ", free_mib,
                   " MiB free, and new tasks need ", settings.min_free_mib,
                   "; free some disk space, or run `agent-vault erase`"));
}

void ReleaseReserve(const Settings& settings) {
  unlink(ReserveFile(settings).c_str());
}

void ReleaseReserveIfLow(const Settings& settings) {
  if (FreeBytes(settings) < kReserveBytes) ReleaseReserve(settings);
}

void TakeReserve(const Settings& settings) {
  const Path file = ReserveFile(settings);
  if (FreeBytes(settings) > 3 * kReserveBytes && !Exists(file)) {
    const UniqueFd reserve(
        open(file.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    // Its length stays 0, so that copying AGENT_VAULT_HOME does not copy the
    // space.
    if (reserve.valid()) {
      fallocate(reserve.get(), FALLOC_FL_KEEP_SIZE, 0, kReserveBytes);
    }
  }
}

}  // namespace agentvault::ledger
