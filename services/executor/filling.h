// Gives a task its workspace, with as much of its repository as a step may see.

#ifndef SERVICES_EXECUTOR_FILLING_H_
#define SERVICES_EXECUTOR_FILLING_H_

#include <memory>

#include "absl/status/statusor.h"
#include "lib/task/task_reader.h"
#include "services/executor/context.h"
#include "services/executor/repository.h"
#include "services/executor/step_frame.h"

namespace agentvault::executor {

// For one call. All that it is given must outlive it.
class Filler {
 public:
  Filler(ExecutorContext& shared, const TaskReader& task,
         const SandboxSpec& spec, StepPeer& peer)
      : shared_(shared), task_(task), spec_(spec), peer_(peer) {}

  // OutOfRange if the files of the task's earlier steps are not here.
  absl::StatusOr<std::shared_ptr<Workspace>> FindWorkspace();

  // Unpacks what is `wanted`, unless it is there. The caller has locked the
  // workspace, and `session` can still run a step afterwards.
  absl::Status Fill(Workspace& workspace, Session& session,
                    Workspace::Content wanted);

  // For a job or a trial: checks out `commit` in a new workspace, with as much
  // of the patch as `tree` has, and returns the Git tree's id.
  absl::StatusOr<std::string> CheckOut(Session& session,
                                       const std::string& commit,
                                       v1::Job::Tree tree = v1::Job::TREE_BASE,
                                       const std::string& patch = "");

  Pack AskForPack() {
    return {[this] { return peer_.ReadSource(); }, spec_.limits.disk_mib()};
  }

 private:
  absl::Status BringRepository(Workspace& workspace, Session& session,
                               bool manifests_only);
  absl::Status Unpack(Pack& pack, Session& session, bool manifests_only);
  // Returns what the command printed.
  absl::StatusOr<std::string> RunGit(const Pack& pack, Session& session,
                                     const warden::Run& command);

  ExecutorContext& shared_;
  const TaskReader& task_;
  const SandboxSpec& spec_;
  StepPeer& peer_;
};

absl::Status CancelledBeforeStart();

// Fills the workspace of a running task that has had no step, and leaves a
// sandbox waiting for the first. It does nothing unless that step, whatever it
// is, would get the whole repository.
absl::Status FillAhead(ExecutorContext& shared, TaskReader& task,
                       StepPeer& peer);

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_FILLING_H_
