#ifndef SERVICES_GATEWAY_TASKS_RUNNER_H_
#define SERVICES_GATEWAY_TASKS_RUNNER_H_

#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "lib/crypto/key_file.h"
#include "lib/task/task_reader.h"
#include "services/gateway/gateway.h"
#include "services/gateway/peers/peers.h"
#include "services/gateway/repo/source_store.h"

namespace agentvault::gateway {

struct RunSignals {
  // The task has a cancellation in the ledger.
  std::stop_token cancel;
  // Leave the task as it is, for this gateway or another to resume.
  std::stop_token stop;
  // Says what the task is waiting for, or "" once it no longer is.
  std::function<void(const std::string&)> on_waiting;
  // Another task needs a runner.
  std::function<void(const std::string&)> enqueue;
};

// Takes one task from wherever its trail stands to its seal: plan, step,
// result, next move, and after a person's approval, publication. Each action
// follows from the trail alone, so resuming a task is no different from running
// it.
class Runner {
 public:
  Runner(const Gateway& gateway, const std::string& task_id, RunSignals signals)
      : gateway_(gateway),
        task_(gateway.ledger, task_id),
        signals_(std::move(signals)) {}

  // Returns once the task is sealed, awaits approval, is another gateway's, or
  // must stop.
  void Run();

 private:
  // Each does the one next thing.
  absl::Status Advance();
  absl::Status AdvanceExec();
  absl::Status AdvanceAgent();
  absl::Status AdvanceGate();
  absl::Status ActOn(const Record& move);
  absl::Status Conclude(const Record& finish, const v1::Chore& chore);
  absl::Status Audit();
  absl::Status RunStep(const StepRecords& step);

  absl::Status Intend(const Record& cause);
  absl::Status Interrupt(absl::string_view reason);
  absl::Status Seal(v1::TaskState state);
  // Why the night's budget allows no more, or "".
  absl::StatusOr<std::string> WhatTheNightHasSpent() const;
  bool IsResting() const;
  void TidyUp();

  // Makes the task end as failed.
  absl::Status Fail(std::string error);
  // Turns an outage of a peer that has gone on too long into a failure.
  absl::Status FromPeer(const absl::Status& status);

  const Gateway& gateway_;
  TaskReader task_;
  const RunSignals signals_;
  // Ends a wait, for either signal.
  std::stop_source wake_;

  Placement placement_;
  bool leased_ = false;
  bool claimed_ = false;
  bool abandoned_ = false;
  bool must_restart_ = false;
  std::optional<std::string> failure_;
  std::optional<Clock::time_point> outage_start_;
};

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_TASKS_RUNNER_H_
