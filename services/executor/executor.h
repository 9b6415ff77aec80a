#ifndef SERVICES_EXECUTOR_EXECUTOR_H_
#define SERVICES_EXECUTOR_EXECUTOR_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>

#include "absl/status/statusor.h"
#include "agentvault/v1/executor.pb.h"
#include "lib/provenance/key_file.h"
#include "lib/provenance/task_reader.h"
#include "services/executor/egress/proxy.h"
#include "services/executor/policy/access.h"
#include "services/executor/policy/policy.h"
#include "services/executor/readiness.h"
#include "services/executor/record/pins.h"
#include "services/executor/record/spool.h"
#include "services/executor/record/step_recorder.h"
#include "services/executor/sandbox/admission.h"
#include "services/executor/sandbox/pool.h"
#include "services/executor/step_order.h"

namespace agentvault::executor {

// The other end of a RunStep call.
class StepPeer {
 public:
  enum class Wish : uint8_t { kGoOn, kCancel, kGone };

  virtual ~StepPeer() = default;

  // The next piece of the task's repository. "" is its end, after which it
  // starts again.
  virtual absl::StatusOr<std::string> ReadSource() = 0;
  virtual void Started(const std::string& commit) = 0;
  virtual Wish wish() const = 0;
};

// The executor service without gRPC. executor.proto documents each call.
// Thread-safe.
class Executor {
 public:
  struct Parts {
    KeyFile key;
    Policy policy;
    CertificateAuthority authority;
    ChatRelay relay_chat;
    std::unique_ptr<Backend> backend;
    std::unique_ptr<Spool> spool;
  };

  // `ledger` must outlive it.
  Executor(const Settings& settings, LedgerApi& ledger, Parts parts);

  absl::Status CheckTask(const v1::CheckTaskRequest& task) const {
    return CheckEveryStep(policy_.file(), task);
  }

  // Returns the id of the step's result, which may still be in the spool.
  absl::StatusOr<std::string> RunStep(const v1::RunStepRequest::Run& request,
                                      StepPeer& peer);
  v1::Room GetRoom(const std::string& task_id);
  void ReleaseTask(const std::string& task_id) { pool_.Release(task_id); }
  v1::ExecutorStatus GetStatus() { return readiness_.status(); }
  absl::StatusOr<v1::AcceptPinResponse> AcceptPin(
      const v1::AcceptPinRequest& request, const std::string& admin);

  // Why steps cannot run, if they cannot.
  absl::Status Problem();
  void ReportMetrics();

  // Takes no new tasks from now on. True once it has none, and has nothing left
  // to tell the ledger.
  bool Drain();
  // Kills the running steps, which are signed as interrupted, and takes no
  // more.
  void Stop() { stopping_ = true; }

 private:
  // A step that is on its way to being run.
  struct Job {
    TaskReader& task;
    const StepRecords& step;
    StepPeer& peer;
    StepOrder order;
    SandboxSpec spec;
    v1::StepStart start;
    Access access;
  };

  absl::StatusOr<std::string> RunIntent(TaskReader& task,
                                        const StepRecords& step,
                                        StepPeer& peer);
  absl::StatusOr<std::optional<ExecutorBlock>> Screen(Job& job);
  absl::StatusOr<std::string> RunInSandbox(Job& job, const HostFacts& host);
  absl::StatusOr<std::shared_ptr<Workspace>> WorkspaceFor(
      const TaskReader& task);
  absl::Status Fill(Workspace& workspace, Job& job);
  absl::Status SendInputs(Session& session, Job& job, bool has_doors);
  Doors DoorsOf(const Job& job) const;
  absl::Status TakePatch(const Job& job, Transcript& transcript,
                         StepProducts& products) const;
  absl::StatusOr<StepRecorder> RecordStart(Job& job,
                                           Lineage* lineage = nullptr);
  void Maintain(const std::stop_token& stop);
  void ReleaseFinishedTasks();
  absl::Status CheckRoom();

  LedgerApi& ledger_;
  const KeyFile key_;
  const Policy policy_;
  const CertificateAuthority authority_;
  const ChatRelay relay_chat_;
  // For patches that hold a secret.
  const Path held_patches_;
  // Holds the folders that tools name as their `data`.
  const Path data_;
  const std::unique_ptr<Backend> backend_;
  const std::unique_ptr<Spool> spool_;
  Pins pins_;
  Admission admission_;
  Pool pool_;
  Readiness readiness_;
  std::atomic<bool> draining_ = false;
  std::atomic<bool> stopping_ = false;

  std::mutex mutex_;
  std::set<std::string> intents_in_hand_;

  std::jthread maintenance_;
};

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_EXECUTOR_H_
