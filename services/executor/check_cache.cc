#include "services/executor/check_cache.h"

#include <utility>

namespace agentvault::executor {
namespace {

constexpr size_t kMaxCachedRuns = 4096;

}  // namespace

std::optional<CheckCache::Run> CheckCache::Find(const std::string& key) const {
  const std::scoped_lock lock(mutex_);
  const auto found = runs_.find(key);
  if (found == runs_.end()) return std::nullopt;
  return found->second;
}

void CheckCache::Add(const std::string& key, Run run) {
  const std::scoped_lock lock(mutex_);
  if (runs_.insert_or_assign(key, std::move(run)).second) keys_.push_back(key);
  if (keys_.size() <= kMaxCachedRuns) return;
  runs_.erase(keys_.front());
  keys_.pop_front();
}

}  // namespace agentvault::executor
