#include "services/gateway/tasks/scheduler.h"

#include <ranges>
#include <utility>

#include "lib/base/status.h"
#include "lib/metrics/metrics.h"
#include "services/gateway/tasks/clone_sweep.h"

namespace agentvault::gateway {
namespace {

constexpr Metric kQueued = {"queue_depth",
                            "Tasks that are waiting for a worker."};
constexpr Metric kLimit = {"queue_limit", "Tasks that may wait."};
constexpr Metric kRunning = {"tasks_running", "Tasks that a worker has."};

// A third of a lease.
constexpr std::chrono::seconds kWatchInterval{5};

}  // namespace

void Scheduler::Start(size_t workers) {
  SetGauge(kLimit, static_cast<double>(queue_limit_));
  {
    const std::scoped_lock lock(mutex_);
    ReportDepth();
  }
  for (size_t i = 0; i < workers; ++i) {
    threads_.emplace_back([this](const std::stop_token& stop) { Work(stop); });
  }
  threads_.emplace_back([this](const std::stop_token& stop) { Watch(stop); });
  threads_.emplace_back([this](const std::stop_token& stop) {
    while (SleepFor(stop, SweepClones(gateway_).ok() ? std::chrono::minutes(1)
                                                     : kWatchInterval)) {
    }
  });
}

void Scheduler::Stop() {
  std::vector<std::stop_source> running;
  {
    const std::scoped_lock lock(mutex_);
    stopped_ = true;
    for (const auto& [task_id, job] : jobs_) running.push_back(job.stop);
  }
  for (std::jthread& thread : threads_) thread.request_stop();
  for (std::stop_source& job : running) job.request_stop();
  threads_.clear();
}

bool Scheduler::stopped() const {
  const std::scoped_lock lock(mutex_);
  return stopped_;
}

absl::StatusOr<Scheduler::Place> Scheduler::Reserve() {
  const std::scoped_lock lock(mutex_);
  if (queue_.size() + reserved_ >= queue_limit_) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the queue is full, with ", queue_limit_,
                     " waiting; retry in ", kRetryAfterSeconds, " s"));
  }
  ++reserved_;
  return Place(this, [](Scheduler* scheduler) {
    const std::scoped_lock release(scheduler->mutex_);
    --scheduler->reserved_;
  });
}

void Scheduler::Enqueue(const std::string& task_id) {
  const std::scoped_lock lock(mutex_);
  if (!jobs_.try_emplace(task_id).second) return;
  queue_.push_back(task_id);
  ReportDepth();
  queued_.notify_one();
}

void Scheduler::Resume(const std::string& task_id) {
  const std::scoped_lock lock(mutex_);
  const auto [job, is_new] = jobs_.try_emplace(task_id);
  // Its runner may be on its way out, having seen it at rest.
  job->second.again = job->second.running;
  if (!is_new) return;
  queue_.push_front(task_id);
  ReportDepth();
  queued_.notify_all();
}

void Scheduler::Cancel(const std::string& task_id) {
  std::unique_lock lock(mutex_);
  if (Job& job = jobs_[task_id]; job.running) {
    job.again = true;
    std::stop_source cancel = job.cancel;
    lock.unlock();
    cancel.request_stop();
    return;
  }
  // All that it needs is a seal, so it does not wait for a worker.
  std::erase(queue_, task_id);
  RunJob(task_id, lock);
}

std::string Scheduler::WaitingFor(const std::string& task_id) const {
  const std::scoped_lock lock(mutex_);
  const auto job = jobs_.find(task_id);
  return job == jobs_.end() ? "" : job->second.waiting;
}

void Scheduler::Work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (queued_.wait(lock, stop, [this] { return !queue_.empty(); }) &&
         !stopped_) {
    const std::string task_id = std::move(queue_.front());
    queue_.pop_front();
    RunJob(task_id, lock);
  }
}

void Scheduler::RunJob(const std::string& task_id,
                       std::unique_lock<std::mutex>& lock) {
  Job& job = jobs_.at(task_id);
  job.running = true;
  if (stopped_) job.stop.request_stop();
  ReportDepth();
  const RunSignals signals{job.cancel.get_token(), job.stop.get_token(),
                           [&](const std::string& reason) {
                             const std::scoped_lock update(mutex_);
                             job.waiting = reason;
                           },
                           [this](const std::string& other) { Resume(other); }};
  lock.unlock();
  run_(gateway_, task_id, signals);
  lock.lock();
  if (job.again) {
    job = Job();
    queue_.push_front(task_id);
    queued_.notify_one();
  } else {
    jobs_.erase(task_id);
  }
  ReportDepth();
}

void Scheduler::Watch(const std::stop_token& stop) {
  for (Backoff backoff(kWatchInterval); !EnqueueUnfinished().ok();) {
    if (!backoff.Wait(stop)) return;
  }
  while (SleepFor(stop, kWatchInterval)) Sync().IgnoreError();
}

absl::Status Scheduler::Sync() {
  RenewLeases();
  return EnqueueUnfinished();
}

absl::Status Scheduler::EnqueueUnfinished() {
  std::vector<std::string> newest_first;
  for (const v1::TaskState state :
       {v1::TASK_STATE_QUEUED, v1::TASK_STATE_RUNNING}) {
    v1::ListTaskEntriesRequest request;
    request.set_state(state);
    do {
      ASSIGN_OR_RETURN(const auto page,
                       gateway_.ledger.ListTaskEntries(request));
      for (const v1::TaskEntry& task : page.tasks()) {
        newest_first.push_back(task.task_id());
      }
      request.set_page_token(page.next_page_token());
    } while (!request.page_token().empty());
  }
  for (const std::string& task_id : std::views::reverse(newest_first)) {
    Enqueue(task_id);
  }
  return absl::OkStatus();
}

void Scheduler::RenewLeases() {
  std::map<std::string, Job> running;
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& [task_id, job] : jobs_) {
      if (job.running) running.emplace(task_id, job);
    }
  }
  for (auto& [task_id, job] : running) {
    const auto lease = gateway_.Lease(task_id);
    if (absl::IsFailedPrecondition(lease.status())) job.stop.request_stop();
    if (lease.ok() && lease->cancelled()) job.cancel.request_stop();
  }
}

void Scheduler::ReportDepth() const {
  SetGauge(kQueued, static_cast<double>(queue_.size()));
  SetGauge(kRunning, static_cast<double>(jobs_.size() - queue_.size()));
}

}  // namespace agentvault::gateway
