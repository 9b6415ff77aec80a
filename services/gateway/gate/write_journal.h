#ifndef SERVICES_GATEWAY_GATE_WRITE_JOURNAL_H_
#define SERVICES_GATEWAY_GATE_WRITE_JOURNAL_H_

#include <cstddef>
#include <optional>
#include <stop_token>
#include <vector>

#include "absl/status/status.h"
#include "services/gateway/forge/forge.h"
#include "services/gateway/gateway.h"

namespace agentvault::gateway {

// Sends each write of a task's open publication at most once, whichever gateway
// has the task. A lease cannot promise that: a request may still be at the
// forge when its gateway has stalled or died. So a `claim` is signed before
// each write, and the Nth claim after the publication stands for its Nth write.
// The ledger takes only one commit on each head, so one gateway gets to send
// it, and any other only looks for it. Not thread-safe.
class WriteJournal {
 public:
  // `gateway` and `task` must outlive it.
  WriteJournal(const Gateway& gateway, TaskReader& task, std::stop_token stop);

  // Sends those that have no claim yet. Unavailable if the last one that has a
  // claim is not done, since it may still arrive.
  absl::Status Send(const std::vector<ForgeWrite>& writes);

  // Unavailable while another task, whose publication came first, is posting a
  // review on the same pull request. It could turn out to be the same review.
  absl::Status CheckTurn(const v1::Destination& destination);

  // FailedPrecondition if another gateway has taken the task over.
  absl::Status CheckStillOurs() const;

  // Why the last write may not show yet. OK if none has a claim.
  const absl::Status& unsettled() const { return unsettled_; }
  // True while a write is expected at the forge, so that looking again is
  // worth it.
  bool IsWaiting() const {
    return wait_until_ && gateway_.time.SteadyNow() < *wait_until_;
  }
  // The task's trail has moved on without this gateway.
  bool overtaken() const { return overtaken_; }

 private:
  absl::Status Claim();

  const Gateway& gateway_;
  TaskReader& task_;
  const std::stop_token stop_;
  size_t claims_ = 0;
  absl::Status unsettled_;
  std::optional<Clock::time_point> wait_until_;
  bool overtaken_ = false;
};

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_GATE_WRITE_JOURNAL_H_
