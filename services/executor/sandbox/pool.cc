#include "services/executor/sandbox/pool.h"

#include <ranges>
#include <utility>

#include "lib/base/log.h"
#include "lib/crypto/crypto.h"

namespace agentvault::executor {
namespace {

constexpr int kSweepers = 4;
// A short step finishes before work in the background takes the CPU from it.
constexpr Millis kBackgroundDelay{30};

// The timeout comes with the step, so a sandbox does not depend on it.
std::string Fingerprint(const SandboxSpec& spec) {
  v1::Limits limits = spec.limits;
  limits.clear_timeout_ms();
  return spec.image_digest + spec.environment + spec.agent +
         limits.SerializeAsString() + spec.setup.SerializeAsString();
}

}  // namespace

Pool::Pool(Backend& backend) : backend_(backend) {
  for (int i = 0; i < kSweepers; ++i) {
    sweepers_.emplace_back(
        [this](const std::stop_token& stop) { Sweep(stop); });
  }
}

Pool::~Pool() = default;

void Pool::Later(std::function<void()> job) {
  const std::scoped_lock lock(jobs_mutex_);
  jobs_.push_back(std::move(job));
  jobs_changed_.notify_one();
}

// Once stopped, it still does what is queued.
void Pool::Sweep(const std::stop_token& stop) {
  std::unique_lock lock(jobs_mutex_);
  while (jobs_changed_.wait(lock, stop, [this] { return !jobs_.empty(); })) {
    std::function<void()> job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    SleepFor(stop, kBackgroundDelay);
    std::exchange(job, nullptr)();
    lock.lock();
  }
}

std::shared_ptr<Workspace> Pool::NewWorkspace() {
  auto owned = std::make_shared<Workspace>();
  owned->name = NewUuid();
  Workspace* const workspace = owned.get();
  // The last user to let go hands it to a sweeper.
  return {workspace, [this, owned = std::move(owned)](Workspace*) {
            Later([this, owned] {
              owned->ahead.clear();
              const absl::Status removed =
                  backend_.RemoveWorkspace(owned->name);
              if (removed.ok()) return;
              LogWarning(
                  "a workspace was not removed; the executor will remove it "
                  "when it next starts",
                  {{"error", removed.message()}});
            });
          }};
}

std::shared_ptr<Workspace> Pool::Find(const std::string& task_id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = workspaces_.find(task_id);
  return found == workspaces_.end() ? nullptr : found->second;
}

std::shared_ptr<Workspace> Pool::Assign(
    const std::string& task_id, std::unique_ptr<WorkspaceHistory> history) {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<Workspace> workspace =
      spare_ ? std::exchange(spare_, nullptr) : NewWorkspace();
  workspace->history = std::move(history);
  return workspaces_[task_id] = workspace;
}

void Pool::Release(const std::string& task_id) {
  const std::scoped_lock lock(mutex_);
  workspaces_.erase(task_id);
}

void Pool::ReleaseIfUnused(const std::string& task_id) {
  const std::scoped_lock lock(mutex_);
  // A step holds it from before its start is in the history.
  if (const auto found = workspaces_.find(task_id);
      found != workspaces_.end() && found->second.use_count() == 1 &&
      found->second->history->empty()) {
    workspaces_.erase(found);
  }
}

std::vector<std::string> Pool::tasks() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> ids;
  ids.reserve(workspaces_.size());
  for (const auto& [task_id, workspace] : workspaces_) ids.push_back(task_id);
  return ids;
}

absl::StatusOr<std::unique_ptr<Session>> Pool::Take(Workspace& workspace,
                                                    const SandboxSpec& spec) {
  while (!workspace.ahead.empty()) {
    absl::StatusOr<std::unique_ptr<Session>> ahead =
        workspace.ahead.front().get();
    workspace.ahead.pop_front();
    if (ahead.ok() && workspace.ahead_spec == Fingerprint(spec) &&
        (*ahead)->IsAlive()) {
      return ahead;
    }
    if (ahead.ok()) Discard(*std::move(ahead));
  }
  return Session::Start(backend_, spec, workspace.name);
}

void Pool::StartAhead(Workspace& workspace, const SandboxSpec& spec,
                      size_t steps) {
  workspace.ahead_spec = Fingerprint(spec);
  while (workspace.ahead.size() < steps) {
    workspace.ahead.push_back(
        std::async(std::launch::async, [this, spec, name = workspace.name] {
          std::this_thread::sleep_for(kBackgroundDelay);
          return Session::Start(backend_, spec, name);
        }));
  }
}

void Pool::PutBack(Workspace& workspace, std::unique_ptr<Session> session,
                   const SandboxSpec& spec) {
  std::promise<absl::StatusOr<std::unique_ptr<Session>>> ready;
  ready.set_value(std::move(session));
  workspace.ahead_spec = Fingerprint(spec);
  workspace.ahead.push_front(ready.get_future());
}

void Pool::Discard(std::unique_ptr<Session> session) {
  Later([doomed = std::shared_ptr<Session>(std::move(session))] {});
}

void Pool::KeepSpare(const SandboxSpec& spec) {
  const std::scoped_lock lock(mutex_);
  if (spare_ && spare_->ahead_spec == Fingerprint(spec)) return;
  spare_ = NewWorkspace();
  StartAhead(*spare_, spec);
}

bool Pool::SpareIsReady() const {
  const std::scoped_lock lock(mutex_);
  return spare_ &&
         spare_->ahead.front().wait_for(Millis(0)) == std::future_status::ready;
}

void WorkspaceHistory::Add(std::string start) {
  const std::scoped_lock lock(mutex_);
  starts_.insert(std::move(start));
}

bool WorkspaceHistory::IsCurrent(const Trail& trail) const {
  if (trail.first_live_step() != first_live_step_) return false;
  // The files were current when the latest step ran here, so it stands for all.
  for (const StepRecords& step : std::views::reverse(trail.live_steps())) {
    // A trial or any other job has files of its own, and a job that is cut off
    // runs again.
    const bool is_elsewhere =
        step.is_job() && (step.job().kind() != v1::Job::KIND_PREPARE ||
                          step.result == nullptr || step.was_cut_off());
    if (step.start == nullptr || step.outcome() == v1::OUTCOME_REFUSED ||
        is_elsewhere ||
        !step.start->commit.step_start().trial_commit().empty()) {
      continue;
    }
    const std::scoped_lock lock(mutex_);
    return starts_.contains(step.start->id);
  }
  return true;
}

bool WorkspaceHistory::empty() const {
  const std::scoped_lock lock(mutex_);
  return starts_.empty();
}

}  // namespace agentvault::executor
