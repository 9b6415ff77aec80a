// Gets a task's repository into its workspace, and its patch out. Sandboxes do
// all of it, so the files belong to the agent, and nothing on the host ever
// reads them.

#ifndef SERVICES_EXECUTOR_REPOSITORY_H_
#define SERVICES_EXECUTOR_REPOSITORY_H_

#include <cstdint>
#include <functional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "services/executor/sandbox/session.h"

namespace agentvault::executor {

// Gives the next piece of the repository's pack; "" is its end.
using PackReader = std::function<absl::StatusOr<std::string>()>;

// Puts the pack where the two commands below expect it.
absl::Status SendPack(Session& session, const PackReader& read,
                      uint64_t disk_mib);

// True if the pack that starts so is worth a sandbox of its own, with more CPU
// than a step's.
bool IsLargePack(absl::string_view start);

// Checks `commit` out into /repo: all of it, or only its manifests and lock
// files.
warden::Run UnpackCommand(const std::string& commit, bool manifests_only);

// Prints how /repo differs from `commit`. It trusts nothing that an earlier
// step could have written, /repo/.git least of all. A patch holds binary files
// compressed, so they also go to standard error as they are, to be searched for
// secrets.
warden::Run PatchCommand(const std::string& commit);

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_REPOSITORY_H_
