#ifndef SERVICES_EXECUTOR_SANDBOX_ADMISSION_H_
#define SERVICES_EXECUTOR_SANDBOX_ADMISSION_H_

#include <cstdint>
#include <memory>
#include <mutex>

#include "absl/status/statusor.h"
#include "lib/base/files.h"

namespace agentvault::executor {

struct HostCapacity {
  // A disk that cannot be seen from here counts as unlimited.
  static HostCapacity Measure(const Path& storage);

  uint64_t total_memory_mib = 0;
  uint64_t free_memory_mib = 0;
  uint64_t free_disk_mib = 0;
};

// Lets a step start only when the host could give it, and all that are running,
// the whole of their limits. So an overloaded host is never blamed on an agent.
// Thread-safe.
class Admission {
 public:
  // Reserves a step's capacity until it is destroyed.
  using Ticket = std::shared_ptr<void>;

  // Unless it is 0, `most_memory_mib` is all that the steps may have together.
  explicit Admission(uint64_t disk_mib_per_step, uint64_t most_memory_mib = 0)
      : disk_mib_per_step_(disk_mib_per_step),
        most_memory_mib_(most_memory_mib == 0 ? UINT64_MAX : most_memory_mib) {}

  // ResourceExhausted if it must wait; FailedPrecondition if it can never fit.
  absl::StatusOr<Ticket> Admit(uint64_t memory_mib,
                               const HostCapacity& capacity);

  // The most memory, from `least_mib` to `wanted_mib`, that Admit could give a
  // step once the running ones have ended.
  uint64_t MemoryThatFits(uint64_t least_mib, uint64_t wanted_mib,
                          const HostCapacity& capacity);

 private:
  const uint64_t disk_mib_per_step_;
  const uint64_t most_memory_mib_;
  std::mutex mutex_;
  uint64_t steps_ = 0;
  uint64_t promised_memory_mib_ = 0;
};

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_SANDBOX_ADMISSION_H_
