// The planner and the executor, as the gateway sees them. Their protos document
// the errors. Thread-safe.

#ifndef SERVICES_GATEWAY_PEERS_PEERS_H_
#define SERVICES_GATEWAY_PEERS_PEERS_H_

#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "absl/status/status.h"
#include "agentvault/v1/executor.pb.h"
#include "agentvault/v1/planner.pb.h"
#include "lib/config/settings.h"
#include "lib/crypto/crypto.h"
#include "lib/crypto/key_file.h"

namespace agentvault {
class Peer;
}  // namespace agentvault

namespace agentvault::gateway {

class HeadStart;

// Where a task's steps run. Only Peers looks inside.
struct Placement {
  std::shared_ptr<const Peer> executor;
  // Since when it has failed the task, if it has.
  std::optional<Clock::time_point> failing_since;
  // The call that Prepare made, until the first step has waited for it.
  std::shared_ptr<HeadStart> head_start = nullptr;
};

struct StepCall {
  std::string task_id;
  // Empty for Prepare.
  std::string intent;
  // The task's repository, should the executor ask for it.
  Path pack;
  // Asks the executor to end the step as cancelled, and waits for that.
  std::stop_token cancel;
  // Hangs up.
  std::stop_token stop;
};

// Where a call's answer is a commit, the caller reads it from the ledger.
class Peers {
 public:
  static std::unique_ptr<Peers> Connect(const Settings& settings,
                                        const KeyFile& key);

  virtual ~Peers() = default;

  virtual absl::Status NextMove(const v1::NextMoveRequest& request,
                                const std::stop_token& stop) = 0;
  virtual absl::Status AuditProposal(const v1::AuditProposalRequest& request,
                                     const std::stop_token& stop) = 0;
  virtual absl::Status CheckTask(const v1::CheckTaskRequest& task) = 0;
  virtual absl::Status CheckAgent(const v1::CheckAgentRequest& agent) = 0;
  // With an admin's own Authorization header, and not the gateway's pass.
  virtual absl::Status AcceptPin(const v1::AcceptPinRequest& pin,
                                 const std::string& authorization) = 0;
  // Has the task's repository unpacked in the background, before its first
  // step. That only saves time, so it need not happen. Safe to repeat.
  virtual void Prepare(const StepCall& /*call*/, Placement& /*placement*/) {}
  virtual absl::Status RunStep(const StepCall& call, Placement& placement) = 0;
  // If this is lost, the executor finds out by itself.
  virtual void ReleaseTask(const std::string& task_id,
                           const Placement& placement) = 0;

  virtual void ReportMetrics() = 0;
};

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_PEERS_PEERS_H_
