#ifndef SERVICES_EXECUTOR_WARDEN_RESOURCES_H_
#define SERVICES_EXECUTOR_WARDEN_RESOURCES_H_

#include <cstdint>
#include <optional>

#include "services/executor/warden/counters.h"
#include "services/executor/warden/tally.h"

namespace agentvault::warden {

// Turns the limits that a step runs into, from its start, into refusals.
class Resources {
 public:
  Resources(const Setup& setup, Tally& tally);

  // Cheap enough to call often.
  void CheckScratch();

  // Reads the counters. False once the volumes are past their soft limit.
  bool Check();
  // The same for the volumes alone, exactly and slowly.
  bool WalkVolumes();
  // Measures /env and writes it to the disk, once every process is reaped.
  void SealEnvironment();

  bool had_oom_kill() const { return latest_.oom_kills > first_.oom_kills; }

  // Call once every process has been reaped.
  void FillUsage(Finished& finished) const;

 private:
  bool CheckVolumes();
  bool CheckDisk(uint64_t environment_bytes);
  void AddOnce(const Refusal& refusal);

  const Setup& setup_;
  Tally& tally_;
  const Counters first_;
  Counters latest_;
  uint64_t free_at_last_walk_;
  uint64_t room_at_last_walk_ = 0;
  std::optional<uint64_t> environment_bytes_;
  bool disk_limit_exceeded_ = false;
};

}  // namespace agentvault::warden

#endif  // SERVICES_EXECUTOR_WARDEN_RESOURCES_H_
