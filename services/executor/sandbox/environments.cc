#include "services/executor/sandbox/environments.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "lib/base/json.h"
#include "lib/base/log.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/crypto/crypto.h"
#include "lib/metrics/metrics.h"

namespace agentvault::executor {
namespace {

constexpr Metric kKept = {"environments", "Whole environments that are here."};
constexpr Metric kKeptBytes = {"environment_bytes", "The disk that they take."};
constexpr Metric kLimitBytes = {"environment_limit_bytes",
                                "The disk that they may take."};
constexpr Metric kBuilds = {"environment_builds_total",
                            "Builds of an environment that have ended."};
constexpr Metric kRemovals = {"environment_removals_total",
                              "Whole environments that were given up."};
// In the order of Environments::Removal.
constexpr std::array kRemovalNames = {"evicted", "repo_removed", "old_image",
                                      "lost"};
constexpr size_t kMaxIndexBytes = 64 << 20;

}  // namespace

Environments::Environments(EnvironmentVolumes& volumes, Path index,
                           uint64_t most_bytes)
    : volumes_(volumes), index_(std::move(index)), most_bytes_(most_bytes) {
  Load();
}

Environments::~Environments() {
  for (const std::string& task_id : tasks()) Release(task_id);
  // Otherwise the back end may never have connected.
  if (has_built_) Sweep().IgnoreError();
}

void Environments::Load() {
  const Json index = ParseJson(ReadFile(index_, kMaxIndexBytes).value_or(""))
                         .value_or(nullptr);
  // A copy of a home has an instance of its own, and none of the volumes.
  if (TextOf(index, "instance") != volumes_.instance()) return;
  for (const Json& row : Member(index, "environments")) {
    if (!IsUuid(TextOf(row, "volume"))) continue;
    entries_.push_back({TextOf(row, "name"),
                        TextOf(row, "volume"),
                        {TextOf(row, "repo"), TextOf(row, "image")},
                        CountOf(row, "bytes")});
  }
}

absl::Status Environments::Save() {
  Json rows = Json::array();
  for (const Entry& entry : entries_) {
    rows.push_back({{"name", entry.name},
                    {"volume", entry.volume},
                    {"repo", entry.origin.repo},
                    {"image", entry.origin.image_digest},
                    {"bytes", entry.bytes}});
  }
  const Json index = {{"instance", volumes_.instance()},
                      {"environments", rows}};
  absl::Status saved = WriteFile(index_, DumpJson(index, 2) + "\n");
  is_saved_ = saved.ok();
  return saved;
}

std::optional<std::string> Environments::UseUnchecked(
    const std::string& name, const std::string& task_id) {
  const std::scoped_lock lock(mutex_);
  tasks_[task_id].held.insert(name);
  const auto found = std::ranges::find(entries_, name, &Entry::name);
  if (found == entries_.end()) return std::nullopt;
  if (found + 1 != entries_.end()) {
    std::rotate(found, found + 1, entries_.end());
    is_saved_ = false;
  }
  return entries_.back().volume;
}

std::optional<std::string> Environments::Use(const std::string& name,
                                             const std::string& task_id) {
  std::optional<std::string> volume = UseUnchecked(name, task_id);
  // An outage of the back end is no reason to build it again.
  if (!volume || !absl::IsOutOfRange(volumes_.CheckEnvironment(*volume)))
    return volume;
  const std::scoped_lock lock(mutex_);
  Drop(*volume, Removal::kLost);
  return std::nullopt;
}

void Environments::KeepRecipe(const std::string& name,
                              const std::string& task_id, std::string recipe) {
  const std::scoped_lock lock(mutex_);
  tasks_[task_id].recipes[name] = std::move(recipe);
}

std::optional<std::string> Environments::Recipe(
    const std::string& name, const std::string& task_id) const {
  const std::scoped_lock lock(mutex_);
  const auto task = tasks_.find(task_id);
  if (task == tasks_.end() || !task->second.recipes.contains(name))
    return std::nullopt;
  return task->second.recipes.at(name);
}

absl::StatusOr<std::string> Environments::BeginBuild(
    const std::string& name, Origin origin, const std::string& task_id) {
  std::string volume = NewUuid();
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& [id, task] : tasks_) {
      if (id != task_id && task.building && task.building->name == name) {
        return absl::ResourceExhaustedError(
            "another task is building the same environment");
      }
    }
    // The index names the instance, by which an operator finds its volumes.
    if (!Exists(index_)) RETURN_IF_ERROR(Save());
    Task& task = tasks_[task_id];
    Abandon(task);
    task.building = Entry{name, volume, std::move(origin)};
    has_built_ = true;
  }
  if (absl::Status made = volumes_.MakeEnvironment(volume); !made.ok()) {
    AbandonBuild(task_id);
    return made;
  }
  return volume;
}

std::optional<std::string> Environments::Unfinished(
    const std::string& name, const std::string& task_id) const {
  const std::scoped_lock lock(mutex_);
  const auto task = tasks_.find(task_id);
  if (task == tasks_.end()) return std::nullopt;
  const std::optional<Entry>& building = task->second.building;
  if (!building || building->name != name) return std::nullopt;
  return building->volume;
}

absl::Status Environments::FinishBuild(const std::string& task_id,
                                       uint64_t bytes) {
  const std::scoped_lock lock(mutex_);
  Task& task = tasks_[task_id];
  if (!task.building)
    return Precondition("the task ended while its environment was built");
  Entry entry = *task.building;
  entry.bytes = bytes;
  if (bytes > most_bytes_) {
    Abandon(task);
    return Precondition("the environment takes ", ((bytes - 1) >> 20) + 1,
                        " MiB, and all of them together may take ",
                        most_bytes_ >> 20,
                        " MiB; raise disk_mib under [environments] in "
                        "policy.toml");
  }
  task.held.insert(entry.name);
  if (std::ranges::count(entries_, entry.name, &Entry::name) > 0) {
    // Another task finished just before this one began, and may be using its
    // own.
    may_have_leftovers_ = true;
  } else {
    entries_.push_back(std::move(entry));
    // If this fails, it is still good until a restart, and Sweep tries again.
    Save().IgnoreError();
  }
  task.building.reset();
  Count(kBuilds, {{"outcome", "built"}});
  return absl::OkStatus();
}

void Environments::Abandon(Task& task) {
  if (!std::exchange(task.building, std::nullopt)) return;
  may_have_leftovers_ = true;
  Count(kBuilds, {{"outcome", "abandoned"}});
}

void Environments::AbandonBuild(const std::string& task_id) {
  const std::scoped_lock lock(mutex_);
  if (const auto task = tasks_.find(task_id); task != tasks_.end())
    Abandon(task->second);
}

void Environments::Release(const std::string& task_id) {
  const std::scoped_lock lock(mutex_);
  if (auto task = tasks_.extract(task_id)) Abandon(task.mapped());
}

std::vector<std::string> Environments::tasks() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> ids;
  ids.reserve(tasks_.size());
  for (const auto& [id, task] : tasks_) ids.push_back(id);
  return ids;
}

bool Environments::IsHeld(const Entry& entry) const {
  return std::ranges::any_of(tasks_, [&entry](const auto& task) {
    return task.second.held.contains(entry.name);
  });
}

bool Environments::IsWanted(const std::string& volume) const {
  return std::ranges::count(entries_, volume, &Entry::volume) > 0 ||
         std::ranges::any_of(tasks_, [&volume](const auto& task) {
           const std::optional<Entry>& building = task.second.building;
           return building && building->volume == volume;
         });
}

uint64_t Environments::TotalBytes() const {
  uint64_t total = 0;
  for (const Entry& entry : entries_) total += entry.bytes;
  return total;
}

void Environments::Drop(const std::string& volume, Removal why) {
  const auto found = std::ranges::find(entries_, volume, &Entry::volume);
  if (found == entries_.end()) return;
  const char* reason = kRemovalNames.at(static_cast<size_t>(why));
  LogInfo("gave up an environment",
          {{"environment", found->name}, {"reason", reason}});
  Count(kRemovals, {{"reason", reason}});
  entries_.erase(found);
  is_saved_ = false;
  may_have_leftovers_ = true;
}

bool Environments::DropOldest() {
  const auto oldest = std::ranges::find_if(
      entries_, [this](const Entry& entry) { return !IsHeld(entry); });
  if (oldest == entries_.end()) return false;
  Drop(oldest->volume, Removal::kEvicted);
  return true;
}

void Environments::EvictOldest() {
  const std::scoped_lock lock(mutex_);
  DropOldest();
}

void Environments::Forget(
    const std::function<std::optional<Removal>(const Origin&)>& why) {
  std::unique_lock lock(mutex_);
  for (const Entry& entry : std::vector(entries_)) {
    if (IsHeld(entry)) continue;
    lock.unlock();
    const std::optional<Removal> removal = why(entry.origin);
    lock.lock();
    if (removal && !IsHeld(entry)) Drop(entry.volume, *removal);
  }
}

absl::Status Environments::Sweep() {
  std::unique_lock lock(mutex_);
  while (TotalBytes() > most_bytes_ && DropOldest()) {
  }
  if (!std::exchange(may_have_leftovers_, false))
    return is_saved_ ? absl::OkStatus() : Save();
  lock.unlock();
  absl::Status removed = RemoveUnwanted();
  lock.lock();
  may_have_leftovers_ |= !removed.ok();
  return removed;
}

absl::Status Environments::RemoveUnwanted() {
  std::unique_lock lock(mutex_);
  const std::vector<Entry> before = entries_;
  lock.unlock();
  ASSIGN_OR_RETURN(std::set<std::string> found, volumes_.ListEnvironments());
  lock.lock();
  for (const Entry& entry : before) {
    if (!found.contains(entry.volume)) Drop(entry.volume, Removal::kLost);
  }
  std::erase_if(found,
                [this](const std::string& volume) { return IsWanted(volume); });
  // A full disk must not stop the removals that would mend it, and no index is
  // safer than one that lists a volume which is half removed.
  if (!is_saved_ && !Save().ok() && !found.empty() &&
      unlink(index_.c_str()) != 0 && errno != ENOENT) {
    return SystemError(index_.string());
  }
  lock.unlock();
  absl::Status status;
  for (const std::string& volume : found)
    status.Update(volumes_.RemoveEnvironment(volume));
  return status;
}

void Environments::ReportMetrics() const {
  const std::scoped_lock lock(mutex_);
  SetGauge(kKept, static_cast<double>(entries_.size()));
  SetGauge(kKeptBytes, static_cast<double>(TotalBytes()));
  SetGauge(kLimitBytes, static_cast<double>(most_bytes_));
  for (const char* outcome : {"built", "abandoned"})
    Count(kBuilds, {{"outcome", outcome}}, 0);
  for (const char* reason : kRemovalNames)
    Count(kRemovals, {{"reason", reason}}, 0);
}

}  // namespace agentvault::executor
