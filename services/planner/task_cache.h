#ifndef SERVICES_PLANNER_TASK_CACHE_H_
#define SERVICES_PLANNER_TASK_CACHE_H_

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "lib/task/task_reader.h"
#include "services/planner/agent/history.h"
#include "services/planner/llm/model_calls.h"
#include "services/planner/relay/calls_under_way.h"
#include "services/planner/relay/relayed_turns.h"

namespace agentvault::planner {

// What the planner has read of one task. All of it follows from the ledger.
struct CachedTask {
  TaskReader reader;
  std::unique_ptr<History> history = nullptr;
  CallState calls = {};
  RelayedTurns relayed = {};
  CallsUnderWay under_way = {};
};

// Keeps the tasks that are under way, so that a move reads only what is new.
// Thread-safe. `ledger` must outlive it.
class TaskCache {
 public:
  explicit TaskCache(LedgerApi& ledger) : ledger_(ledger) {}

  // Calls `use` with the task as the ledger has it now. Uses of one task take
  // turns, so that no call to the model slips past its budget. After an error
  // that is not transient, the task is read afresh next time.
  absl::Status With(const std::string& task_id,
                    const std::function<absl::Status(CachedTask&)>& use);

  void Forget(const std::string& task_id);

 private:
  struct Entry {
    std::mutex in_use;
    std::optional<CachedTask> task;
    Clock::time_point last_used;
  };
  std::shared_ptr<Entry> EntryFor(const std::string& task_id);

  LedgerApi& ledger_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Entry>> entries_;
};

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_TASK_CACHE_H_
