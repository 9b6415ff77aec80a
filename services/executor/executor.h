#ifndef SERVICES_EXECUTOR_EXECUTOR_H_
#define SERVICES_EXECUTOR_EXECUTOR_H_

#include <atomic>
#include <mutex>
#include <set>
#include <string>
#include <thread>

#include "absl/status/statusor.h"
#include "agentvault/v1/executor.pb.h"
#include "lib/task/reader_cache.h"
#include "services/executor/context.h"
#include "services/executor/environment_keeper.h"
#include "services/executor/policy/access.h"
#include "services/executor/step_runner.h"

namespace agentvault::executor {

// The executor service without gRPC. executor.proto documents each call.
// Thread-safe.
class Executor {
 public:
  // `shared` must outlive it.
  explicit Executor(ExecutorContext& shared);

  absl::Status CheckTask(const v1::CheckTaskRequest& task) const {
    return CheckEveryStep(shared_.policy.file(), task);
  }

  // Returns the id of the step's result, which may still be in the spool.
  absl::StatusOr<std::string> RunStep(const v1::RunStepRequest::Run& request,
                                      StepPeer& peer);
  absl::Status Prepare(const std::string& task_id, StepPeer& peer);
  v1::Room GetRoom(const std::string& task_id);
  void ReleaseTask(const std::string& task_id) {
    shared_.pool.Release(task_id);
    shared_.environments.Release(task_id);
    readers_.Forget(task_id);
  }
  v1::ExecutorStatus GetStatus() { return shared_.readiness.status(); }
  absl::StatusOr<v1::AcceptPinResponse> AcceptPin(
      const v1::AcceptPinRequest& request, const std::string& admin);

  // Why steps cannot run, if they cannot.
  absl::Status Problem();
  void ReportMetrics();

  // Stops accepting new tasks. Returns true once it has no tasks and nothing
  // left to send to the ledger.
  bool Drain();
  // Kills the running steps, which are recorded as interrupted, and accepts no
  // more.
  void Stop() { shared_.stopping = true; }

 private:
  void Maintain(const std::stop_token& stop);
  void ReleaseFinishedTasks();
  absl::Status CheckCapacity();

  ExecutorContext& shared_;
  ReaderCache readers_{shared_.ledger};
  std::atomic<bool> draining_ = false;

  std::mutex mutex_;
  std::set<std::string> running_intents_;

  EnvironmentKeeper keeper_{shared_};
  std::jthread maintenance_;
};

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_EXECUTOR_H_
