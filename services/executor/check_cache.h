#ifndef SERVICES_EXECUTOR_CHECK_CACHE_H_
#define SERVICES_EXECUTOR_CHECK_CACHE_H_

#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <string>

namespace agentvault::executor {

// Where in the ledger this executor's latest runs of checks are, so that a base
// is checked once for each commit. It holds no result. Thread-safe.
class CheckCache {
 public:
  struct Run {
    std::string task_id;
    std::string intent;
  };

  // `key` must cover all that a run depends on.
  std::optional<Run> Find(const std::string& key) const;
  void Add(const std::string& key, Run run);

 private:
  mutable std::mutex mutex_;
  std::map<std::string, Run> runs_;
  // Oldest first.
  std::deque<std::string> keys_;
};

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_CHECK_CACHE_H_
