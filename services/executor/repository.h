// Gets a task's repository into its workspace, and its patch out. Sandboxes do
// all of it, so the files belong to the agent, and nothing on the host ever
// reads them.

#ifndef SERVICES_EXECUTOR_REPOSITORY_H_
#define SERVICES_EXECUTOR_REPOSITORY_H_

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "lib/base/files.h"
#include "lib/base/masker.h"
#include "lib/record/ledger_api.h"
#include "services/executor/record/step_recorder.h"
#include "services/executor/sandbox/session.h"

namespace agentvault::executor {

// A repository's pack, on its way from the gateway.
class Pack {
 public:
  // Gives the next piece; "" is the end.
  using Reader = std::function<absl::StatusOr<std::string>()>;

  Pack(Reader read, uint64_t disk_mib)
      : read_(std::move(read)), disk_mib_(disk_mib) {}

  // True if unpacking it takes less than starting a sandbox with more CPU
  // would. Call it before SendTo, if at all.
  absl::StatusOr<bool> IsSmall();

  // Puts it in the volume that will hold Git's directory: /repo for a whole
  // checkout, and else the home.
  absl::Status SendTo(Session& session, const char* volume);

  absl::Status TooLarge() const;

 private:
  absl::Status ReadMore();

  Reader read_;
  uint64_t disk_mib_;
  uint64_t size_ = 0;
  std::string unsent_;
  bool ended_ = false;
};

// Checks `commit` out into /repo: all of it, or only its manifests and lock
// files. The sandbox can then run a step.
warden::Run UnpackCommand(const std::string& commit, bool manifests_only);

// Checks out the tree that a job is about, as a commit on `commit`, and prints
// the tree's id. The pack must be in /repo and, for any tree but the base, the
// patch at kPatchFile.
warden::Run CheckOutTreeCommand(const std::string& commit, v1::Job::Tree tree);
inline constexpr const char* kPatchFile = "/repo/.source.patch";

// Prints how /repo differs from `commit`. It trusts nothing that an earlier
// step could have written, /repo/.git least of all. A patch holds binary files
// compressed, so they also go to standard error as they are, to be searched for
// secrets. It needs PatchLimitVariable in its environment.
warden::Run PatchCommand(const std::string& commit,
                         const std::vector<std::string>& paths_written);

// Moves the patch from that command's output to `products` or, if it holds a
// secret, to the file `held`. The output then names the files that it lacks.
absl::Status TakePatch(const Masker& masker, const Path& held,
                       Transcript& transcript, StepProducts& products);

// Where a task's patch is kept if it holds a secret, and so is not in the
// ledger.
Path HeldPatchFile(const Path& home, const std::string& task_id);

// Deletes the held patch of each task whose whole content has been erased.
void RemoveErasedPatches(const Path& home, LedgerApi& ledger);

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_REPOSITORY_H_
