#ifndef SERVICES_EXECUTOR_WARDEN_COUNTERS_H_
#define SERVICES_EXECUTOR_WARDEN_COUNTERS_H_

#include <cstdint>
#include <string>

namespace agentvault::warden {

// What the sandbox's cgroup has counted since it was made. A counter that this
// host lacks is 0.
struct Counters {
  // `root` is where the sandbox sees its own cgroup, v1 or v2.
  static Counters Read(const std::string& root = "/sys/fs/cgroup");

  bool available = false;
  uint64_t memory_limit = 0;
  uint64_t peak_memory = 0;
  // Only those that came from the sandbox's own limit, not from a full host.
  uint64_t oom_kills = 0;
  uint64_t pids_limit = 0;
  uint64_t forks_refused = 0;
  uint64_t cpu_us = 0;
  uint64_t throttled_us = 0;
  // Scheduling periods, of 100 ms each, in which it ran out of CPU.
  uint64_t throttled_periods = 0;
};

}  // namespace agentvault::warden

#endif  // SERVICES_EXECUTOR_WARDEN_COUNTERS_H_
