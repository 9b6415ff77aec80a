#ifndef SERVICES_EXECUTOR_SANDBOX_POOL_H_
#define SERVICES_EXECUTOR_SANDBOX_POOL_H_

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "lib/task/trail.h"
#include "services/executor/sandbox/backend.h"
#include "services/executor/sandbox/session.h"

namespace agentvault::executor {

// Which steps made the files in a workspace. An executor that was cut off for a
// while may hold files that the task has left behind. Thread-safe.
class WorkspaceHistory {
 public:
  // For files that no step has touched yet.
  explicit WorkspaceHistory(size_t first_live_step = 0)
      : first_live_step_(first_live_step) {}

  // Call it before that step_start commit is sent, and only for files that were
  // current at that step's intent.
  void Add(std::string start);

  // True if they are the files that the task's next step must see.
  bool IsCurrent(const Trail& trail) const;

  bool empty() const;

 private:
  const size_t first_live_step_;
  mutable std::mutex mutex_;
  std::set<std::string> starts_;
};

// A task's files, and the sandboxes that are started ahead for its next steps.
struct Workspace {
  std::string name;
  // Set once it is a task's.
  std::unique_ptr<WorkspaceHistory> history;
  // Held for the whole of a step, and guards what follows.
  std::mutex in_use;
  // How much of its repository is unpacked.
  enum class Content : uint8_t { kNothing, kManifests, kAll };
  Content content = Content::kNothing;
  // In the order that they are taken, and what they were all started with.
  std::deque<std::future<absl::StatusOr<std::unique_ptr<Session>>>> ahead;
  std::string ahead_spec;
};

// Keeps starting and removing sandboxes off the path of a step. Thread-safe.
// Destroying it removes every sandbox and workspace.
class Pool {
 public:
  explicit Pool(Backend& backend);
  ~Pool();

  // Null if the task has none.
  std::shared_ptr<Workspace> Find(const std::string& task_id) const;
  // Gives the task a new, empty one: the spare, if there is one.
  std::shared_ptr<Workspace> Assign(const std::string& task_id,
                                    std::unique_ptr<WorkspaceHistory> history);
  // One that belongs to no task, and is removed when it is let go.
  std::shared_ptr<Workspace> NewWorkspace();
  void Release(const std::string& task_id);
  // The same, unless a step has started there, or is about to.
  void ReleaseIfUnused(const std::string& task_id);
  std::vector<std::string> tasks() const;

  // A sandbox that was started ahead, if it fits `spec`; else a new one.
  absl::StatusOr<std::unique_ptr<Session>> Take(Workspace& workspace,
                                                const SandboxSpec& spec);
  // Sees that the workspace's next `steps` steps each have one. A new one waits
  // a moment, for the present step. Here and in PutBack, `spec` must be that of
  // the latest Take.
  void StartAhead(Workspace& workspace, const SandboxSpec& spec,
                  size_t steps = 1);
  // Keeps a sandbox that has run no step for the next Take.
  static void PutBack(Workspace& workspace, std::unique_ptr<Session> session,
                      const SandboxSpec& spec);
  void Discard(std::unique_ptr<Session> session);

  // Starts a spare unless there is one.
  void KeepSpare(const SandboxSpec& spec);
  bool SpareIsReady() const;

 private:
  void Later(std::function<void()> job);
  void Sweep(const std::stop_token& stop);

  Backend& backend_;

  std::mutex jobs_mutex_;
  std::condition_variable_any jobs_changed_;
  std::deque<std::function<void()>> jobs_;
  std::vector<std::jthread> sweepers_;

  // After the sweepers, so that these go first and are still swept.
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Workspace>> workspaces_;
  std::shared_ptr<Workspace> spare_;
};

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_SANDBOX_POOL_H_
