#include "services/executor/environment_keeper.h"

#include <map>
#include <optional>
#include <string>

#include "absl/strings/strip.h"
#include "lib/base/log.h"
#include "lib/base/time.h"
#include "lib/catalog/agents.h"

namespace agentvault::executor {

namespace {

bool IsRemoved(Pins& pins, absl::string_view origin) {
  const auto is_absent = [](const auto& added) {
    return added.ok() && !added->has_value();
  };
  return absl::ConsumePrefix(&origin, kAgentPinPrefix)
             ? is_absent(pins.FindAgent(std::string(origin)))
             : is_absent(pins.FindRepo(std::string(origin)));
}

}  // namespace

void EnvironmentKeeper::Run(const std::stop_token& stop) {
  std::string last_error;
  for (uint64_t tick = 1; SleepFor(stop, std::chrono::seconds(1)); ++tick) {
    const std::optional<HostFacts> host = shared_.readiness.host();
    if (!host) continue;
    if (looks_soon_.exchange(false) || tick % 30 == 0) ForgetUnwanted();
    // Steps wait for a full disk, and nothing else may ever empty it.
    if (FreeBytes(host->storage).value_or(UINT64_MAX) >> 20 <
        shared_.policy.file().host().free_disk_mib_per_step()) {
      shared_.environments.EvictOldest();
    }
    const absl::Status swept = shared_.environments.Sweep();
    if (!swept.ok() && !absl::IsAborted(swept) &&
        swept.message() != last_error) {
      LogWarning("environments were not tidied", {{"error", swept.message()}});
    }
    last_error = std::string(swept.message());
  }
}

// What cannot be found out is no reason to remove anything.
void EnvironmentKeeper::ForgetUnwanted() {
  using Removal = Environments::Removal;
  std::map<std::string, bool> is_removed;
  shared_.environments.Forget(
      [&](const Environments::Origin& origin) -> std::optional<Removal> {
        if (!is_removed.contains(origin.repo))
          is_removed[origin.repo] = IsRemoved(shared_.pins, origin.repo);
        if (is_removed[origin.repo]) return Removal::kRepoRemoved;
        for (const std::string& image : shared_.policy.images()) {
          const auto digest = shared_.backend->ImageDigest(image);
          if (!digest.ok() || *digest == origin.image_digest)
            return std::nullopt;
        }
        return Removal::kOldImage;
      });
}

}  // namespace agentvault::executor
