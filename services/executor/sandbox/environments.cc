#include "services/executor/sandbox/environments.h"

#include <utility>

#include "lib/crypto/crypto.h"

namespace agentvault::executor {

std::optional<std::string> Environments::Use(const std::string& name,
                                             const std::string& task_id) {
  const std::scoped_lock lock(mutex_);
  tasks_[task_id];
  const auto found = volumes_.find(name);
  if (found == volumes_.end()) return std::nullopt;
  return found->second;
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
    const std::string& name, const std::string& /*repo*/,
    const std::string& task_id) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [id, task] : tasks_) {
    if (id != task_id && task.building == name) {
      return absl::ResourceExhaustedError(
          "another task is building the same environment");
    }
  }
  tasks_[task_id].building = name;
  return tasks_[task_id].volume = NewUuid();
}

std::optional<std::string> Environments::Unfinished(
    const std::string& name, const std::string& task_id) const {
  const std::scoped_lock lock(mutex_);
  const auto task = tasks_.find(task_id);
  if (task == tasks_.end() || task->second.building != name)
    return std::nullopt;
  return task->second.volume;
}

absl::Status Environments::FinishBuild(const std::string& task_id) {
  const std::scoped_lock lock(mutex_);
  Task& task = tasks_[task_id];
  volumes_[std::exchange(task.building, "")] = task.volume;
  return absl::OkStatus();
}

void Environments::AbandonBuild(const std::string& task_id) {
  const std::scoped_lock lock(mutex_);
  tasks_[task_id].building.clear();
}

void Environments::Release(const std::string& task_id) {
  const std::scoped_lock lock(mutex_);
  tasks_.erase(task_id);
}

std::vector<std::string> Environments::tasks() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> ids;
  ids.reserve(tasks_.size());
  for (const auto& [id, task] : tasks_) ids.push_back(id);
  return ids;
}

}  // namespace agentvault::executor
