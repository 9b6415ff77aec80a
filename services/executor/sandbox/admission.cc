#include "services/executor/sandbox/admission.h"

#include <algorithm>
#include <string>

#include "lib/base/status.h"
#include "re2/re2.h"

namespace agentvault::executor {

HostCapacity HostCapacity::Measure(const Path& storage) {
  static const LazyRE2 kMemory = {
      R"((?s)MemTotal: +(\d+).*MemAvailable: +(\d+))"};
  uint64_t total_kib = 0;
  uint64_t free_kib = 0;
  RE2::PartialMatch(ReadFile("/proc/meminfo").value_or(""), *kMemory,
                    &total_kib, &free_kib);
  return {total_kib >> 10, free_kib >> 10,
          FreeBytes(storage).value_or(UINT64_MAX) >> 20};
}

uint64_t Admission::MemoryThatFits(uint64_t least_mib, uint64_t wanted_mib,
                                   const HostCapacity& capacity) {
  // With less, a build is better off waiting for a busy host than starting.
  constexpr uint64_t kWorthStartingMib = 1024;
  // A size that changed with every reading would fit no sandbox started ahead.
  constexpr uint64_t kStepMib = 256;
  const std::scoped_lock lock(mutex_);
  const uint64_t spare = std::max(
      capacity.free_memory_mib + promised_memory_mib_, kWorthStartingMib);
  const uint64_t room =
      std::min({capacity.total_memory_mib * 3 / 4, most_memory_mib_, spare});
  return std::min(wanted_mib, std::max(least_mib, room / kStepMib * kStepMib));
}

absl::StatusOr<Admission::Ticket> Admission::Admit(
    uint64_t memory_mib, const HostCapacity& capacity) {
  if (const uint64_t total =
          std::min(capacity.total_memory_mib, most_memory_mib_);
      memory_mib > total) {
    return Precondition("the profile asks for ", memory_mib,
                        " MiB of memory, but the host has only ", total,
                        " MiB; lower memory_mib in policy.toml");
  }
  const std::scoped_lock lock(mutex_);
  if (promised_memory_mib_ + memory_mib >
      std::min(capacity.free_memory_mib, most_memory_mib_)) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the executor's host does not have ", memory_mib,
                     " MiB of free memory"));
  }
  if ((steps_ + 1) * disk_mib_per_step_ > capacity.free_disk_mib) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the executor's host does not have ", disk_mib_per_step_,
                     " MiB of free disk space"));
  }
  ++steps_;
  promised_memory_mib_ += memory_mib;
  return Ticket(this, [memory_mib](Admission* admission) {
    const std::scoped_lock release(admission->mutex_);
    --admission->steps_;
    admission->promised_memory_mib_ -= memory_mib;
  });
}

}  // namespace agentvault::executor
