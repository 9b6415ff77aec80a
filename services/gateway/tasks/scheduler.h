#ifndef SERVICES_GATEWAY_TASKS_SCHEDULER_H_
#define SERVICES_GATEWAY_TASKS_SCHEDULER_H_

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "services/gateway/tasks/runner.h"

namespace agentvault::gateway {

// What a caller is told when the queue is full.
inline constexpr int kRetryAfterSeconds = 10;

// A bounded queue of tasks, and the workers that run them side by side. The
// queue is only a cache of the ledger's unfinished tasks. Thread-safe.
class Scheduler {
 public:
  // Holds a place in the queue until it is destroyed.
  using Place = std::shared_ptr<void>;

  using Run = std::function<void(const Gateway&, const std::string& task_id,
                                 const RunSignals&)>;

  Scheduler(const Gateway& gateway, size_t queue_limit, Run run = RunTask)
      : gateway_(gateway), queue_limit_(queue_limit), run_(std::move(run)) {}
  ~Scheduler() { Stop(); }

  void Start(size_t workers);
  // Leaves the running tasks to be resumed.
  void Stop();

  bool stopped() const;

  // ResourceExhausted if the queue is full.
  absl::StatusOr<Place> Reserve();
  void Enqueue(const std::string& task_id);

  // For a task that was at rest, and has just been decided on. It goes first.
  void Resume(const std::string& task_id);
  // Acts on a cancellation that is in the ledger.
  void Cancel(const std::string& task_id);

  // Renews the running tasks' leases, and enqueues the unfinished tasks that
  // the ledger has. Start has it called every few seconds.
  absl::Status Sync();

  // "" unless the task is waiting for something.
  std::string WaitingFor(const std::string& task_id) const;

 private:
  struct Job {
    bool running = false;
    bool again = false;
    std::stop_source cancel;
    std::stop_source stop;
    std::string waiting;
  };

  void Work(const std::stop_token& stop);
  // Unlocks while the task runs.
  void RunJob(const std::string& task_id, std::unique_lock<std::mutex>& lock);
  void Watch(const std::stop_token& stop);
  absl::Status EnqueueUnfinished();
  void RenewLeases();
  void ReportDepth() const;

  const Gateway& gateway_;
  const size_t queue_limit_;
  const Run run_;

  mutable std::mutex mutex_;
  std::condition_variable_any queued_;
  std::map<std::string, Job> jobs_;
  std::deque<std::string> queue_;
  size_t reserved_ = 0;
  bool stopped_ = false;

  std::vector<std::jthread> threads_;
};

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_TASKS_SCHEDULER_H_
