#include "services/executor/warden/resources.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <string>

#include "lib/base/unique_fd.h"
#include "services/executor/warden/disk_use.h"
#include "services/executor/warden/layout.h"
#include "services/executor/warden/system.h"

namespace agentvault::warden {
namespace {

constexpr uint64_t kPeriodMs = 100;

std::string Mib(uint64_t bytes) { return std::to_string(bytes >> 20) + " MiB"; }

uint64_t FreeBytes(const char* path) {
  const struct statvfs disk = DiskUnder(path);
  return disk.f_bavail * disk.f_frsize;
}

uint64_t Microseconds(const timeval& time) {
  return time.tv_sec * 1'000'000 + time.tv_usec;
}

}  // namespace

Resources::Resources(const Setup& setup, Tally& tally)
    : setup_(setup),
      tally_(tally),
      first_(Counters::Read()),
      latest_(first_),
      free_at_last_walk_(FreeBytes(kRepo)) {}

void Resources::AddOnce(const Refusal& refusal) {
  if (!tally_.Has(refusal)) tally_.Add(refusal);
}

void Resources::CheckScratch() {
  for (const char* path : kScratch) {
    const struct statvfs disk = DiskUnder(path);
    if (disk.f_blocks > 0 && disk.f_bavail == 0) {
      AddOnce({kResourceExhaustion, "fill",
               std::string("the scratch disk ") + path,
               "it holds " + Mib(disk.f_blocks * disk.f_frsize)});
    }
  }
}

// A walk stalls the step, so the volumes are walked only when the disk under
// them has lost half of the room that they had left.
bool Resources::CheckVolumes() {
  const uint64_t free = FreeBytes(kRepo);
  free_at_last_walk_ = std::max(free_at_last_walk_, free);
  if (free_at_last_walk_ - free <
      std::max(setup_.disk_bytes() / 16, room_at_last_walk_ / 2))
    return true;
  free_at_last_walk_ = free;
  return WalkVolumes();
}

bool Resources::WalkVolumes() {
  return CheckDisk(
      setup_.builds().empty() ? 0 : MeasureTree(setup_.builds()).bytes);
}

bool Resources::CheckDisk(uint64_t environment_bytes) {
  uint64_t used = environment_bytes;
  for (const char* volume : kVolumes) used += MeasureTree(volume).bytes;
  if (used < setup_.disk_bytes()) {
    room_at_last_walk_ = setup_.disk_bytes() - used;
    return true;
  }
  disk_limit_exceeded_ = true;
  AddOnce({kResourceExhaustion, "exceed",
           "the disk limit of " + Mib(setup_.disk_bytes()),
           (setup_.builds().empty() ? "" : setup_.builds() + ", ") +
               "/repo and the home directory held " + Mib(used)});
  return false;
}

void Resources::SealEnvironment() {
  const char* built = setup_.builds().c_str();
  const DiskUse use = MeasureTree(built, /*unlock=*/true);
  // Without the sync, a power cut could leave files of a whole one empty.
  const UniqueFd root(open(built, O_DIRECTORY | O_CLOEXEC));
  if (CheckDisk(use.bytes) && use.is_complete && syncfs(root.get()) == 0)
    environment_bytes_ = use.bytes;
}

bool Resources::Check() {
  const Counters now = Counters::Read();
  if (now.oom_kills > latest_.oom_kills) {
    tally_.Add({kResourceExhaustion, "exceed",
                "the memory limit of " + Mib(now.memory_limit),
                "the kernel's OOM killer ended a process"},
               "", "", now.oom_kills - latest_.oom_kills);
  }
  if (now.forks_refused > latest_.forks_refused) {
    tally_.Add({kResourceExhaustion, "exceed",
                "the pids limit of " + std::to_string(now.pids_limit),
                "the kernel refused a new process or thread"},
               "", "", now.forks_refused - latest_.forks_refused);
  }
  if (setup_.throttled_ms() > 0 &&
      (now.throttled_periods - first_.throttled_periods) * kPeriodMs >=
          setup_.throttled_ms()) {
    AddOnce({kResourceExhaustion, "exceed", "the CPU limit",
             "at the limit for " +
                 std::to_string(setup_.throttled_ms() / 1000) + " s or more"});
  }
  latest_ = now;
  CheckScratch();
  return CheckVolumes();
}

void Resources::FillUsage(Finished& finished) const {
  // Without a cgroup, the reaped children's own accounts are the best there is.
  rusage reaped = {};
  getrusage(RUSAGE_CHILDREN, &reaped);
  const uint64_t cpu_us =
      latest_.cpu_us > 0
          ? latest_.cpu_us - first_.cpu_us
          : Microseconds(reaped.ru_utime) + Microseconds(reaped.ru_stime);
  finished.set_disk_limit_exceeded(disk_limit_exceeded_);
  if (environment_bytes_) finished.set_environment_bytes(*environment_bytes_);
  finished.set_cpu_ms(cpu_us / 1000);
  finished.set_throttled_ms((latest_.throttled_us - first_.throttled_us) /
                            1000);
  finished.set_peak_memory_bytes(
      latest_.peak_memory > 0 ? latest_.peak_memory : reaped.ru_maxrss * 1024);
}

}  // namespace agentvault::warden
