#ifndef SERVICES_GATEWAY_REPO_LOCATION_H_
#define SERVICES_GATEWAY_REPO_LOCATION_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "agentvault/v1/chore.pb.h"
#include "agentvault/v1/repos.pb.h"
#include "lib/git/git.h"
#include "services/gateway/config/config.pb.h"

namespace agentvault::gateway {

// The definition of a repository, if it is added.
using FindAdded = std::function<absl::StatusOr<std::optional<v1::AddedRepo>>(
    const std::string& repo)>;

// A repository that may be named, with all that the operator has set for it.
struct Location {
  // `named` is a Git URL, the URL of a pull or merge request, or a local path.
  // PermissionDenied, with the fix, unless it is listed or added.
  static absl::StatusOr<Location> Find(const ConfigFile& config,
                                       const std::string& named, bool any_local,
                                       const FindAdded& find_added);

  // As a Destination has it.
  std::string repo;
  GitRemote remote;
  v1::RepoSettings settings;
  // With `agent-vault repo add`.
  bool is_added = false;

  v1::Forge forge = v1::FORGE_UNSPECIFIED;
  std::string api;
  // Such as "acme/app".
  std::string project;
  uint64_t pull_request = 0;
};

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_REPO_LOCATION_H_
