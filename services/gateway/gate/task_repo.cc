#include "services/gateway/gate/task_repo.h"

#include <utility>

#include "lib/base/status.h"
#include "services/gateway/config/config.h"

namespace agentvault::gateway {

absl::StatusOr<TaskRepo> TaskRepo::Open(const Gateway& gateway,
                                        TaskReader& task) {
  const v1::Source& source = task.trail().submission().source();
  ASSIGN_OR_RETURN(auto destination,
                   task.BlobAs<v1::Destination>(source.destination()));
  ASSIGN_OR_RETURN(const ConfigFile config, LoadConfig(gateway.settings));
  // Who may name a local repository was settled at the submission.
  ASSIGN_OR_RETURN(Location location, gateway.Locate(config, destination.repo(),
                                                     /*any_local=*/true));
  if (location.repo != destination.repo() ||
      location.forge != destination.forge()) {
    return Precondition(
        "gateway.toml has changed since the task was submitted, and its "
        "repository now resolves to another place");
  }
  const uint64_t max_bytes = MaxRepoBytes(config);
  ASSIGN_OR_RETURN(
      BareRepo clone,
      gateway.sources.Restore(
          task.task_id(), location.remote, source.commit(),
          task.trail().proposal() == nullptr ? source.merge_base() : "",
          max_bytes));
  return TaskRepo{std::move(destination), std::move(location), std::move(clone),
                  max_bytes};
}

}  // namespace agentvault::gateway
