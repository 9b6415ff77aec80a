#ifndef SERVICES_EXECUTOR_STEP_FRAME_H_
#define SERVICES_EXECUTOR_STEP_FRAME_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "lib/metrics/metrics.h"
#include "lib/task/task_reader.h"
#include "services/executor/context.h"
#include "services/executor/record/step_recorder.h"

namespace agentvault::executor {

inline constexpr Metric kStepSeconds = {"step_seconds",
                                        "Time that a step ran for."};

// The other end of a RunStep call.
class StepPeer {
 public:
  enum class State : uint8_t { kWaiting, kCancelled, kDisconnected };

  virtual ~StepPeer() = default;

  // The next piece of the task's repository. "" is its end, after which it
  // starts again.
  virtual absl::StatusOr<std::string> ReadSource() = 0;
  virtual void Started(const std::string& commit) = 0;
  virtual State state() const = 0;
};

// The executor is stopping, or the caller has cancelled or gone.
inline bool MustEnd(const ExecutorContext& shared, const StepPeer& peer) {
  return shared.stopping || peer.state() != StepPeer::State::kWaiting;
}

ExecutorBlock PinMismatch(const Pinnable& actual, const std::string& pinned);

// What every step goes through, an agent's or a job. All that it is given must
// outlive it.
struct StepFrame {
  // Sets `spec`, and describes it in `start`. `chore` is "exec" for a command.
  absl::Status ChooseSandbox(const std::string& chore, const std::string& repo);
  // A block unless it is as it was pinned.
  absl::StatusOr<std::optional<ExecutorBlock>> CheckPin(const Pinnable& actual);
  // Mounts a whole environment, read-only. OutOfRange if it is not here.
  absl::Status UseEnvironment(const std::string& name);
  // The same for the task's coding agent, if it has one. All the sandboxes of
  // its workspace get it, so that any can be started ahead.
  absl::Status UseAgent();

  // Gives the step those egress profiles of the policy.
  void AllowProfiles(const std::vector<std::string>& profiles);
  // Waits for nothing: ResourceExhausted if the host has no room.
  absl::StatusOr<Admission::Ticket> Admit();

  // Not spooled: no step runs until the ledger has confirmed that its start is
  // recorded, and that no other executor has started it.
  absl::StatusOr<StepRecorder> RecordStart(WorkspaceHistory* history = nullptr);
  absl::StatusOr<std::string> Refuse(const ExecutorBlock& block);

  // Runs the command and records what is blocked. With `grants`, the proxy is
  // behind it, and its requests go into `products`. `hooks` adds to all that.
  Transcript Watch(Session& session, warden::Run run,
                   const std::optional<EgressGrants>& grants,
                   StepRecorder& recorder, StepProducts& products,
                   RunHooks hooks = {});
  // The outcome of a step that is killed on the executor's order.
  v1::Outcome OutcomeIfKilled() const;

  bool MustEnd() const { return executor::MustEnd(shared, peer); }
  const Masker& masker() const { return shared.policy.secrets().masker(); }

  ExecutorContext& shared;
  TaskReader& task;
  const StepRecords& step;
  StepPeer& peer;

  HostFacts host = {};
  SandboxSpec spec = {};
  v1::StepStart start = {};
  // The grant's `accept_trifecta`, if the step needs it.
  std::string trifecta_reason = {};
};

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_STEP_FRAME_H_
