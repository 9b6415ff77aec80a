#include "services/gateway/repo/repo_pins.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/catalog/added_repos.h"

namespace agentvault::gateway {

// The lock is not held while the ledger answers, so that submits do not queue.
absl::Status RepoPins::Refresh() {
  std::unique_lock lock(mutex_);
  const uint64_t start = next_position_;
  lock.unlock();
  const auto add = [this](Record record) {
    const std::scoped_lock adding(mutex_);
    if (record.position < next_position_) return absl::OkStatus();
    next_position_ = record.position + 1;
    const std::string name = record.commit.pin().name();
    if (absl::StartsWith(name, kRepoPinPrefix))
      by_pin_name_[name] = {std::move(record.commit), std::nullopt};
    return absl::OkStatus();
  };
  return ReadTopic(ledger_, "pins", add, start);
}

absl::StatusOr<v1::AddedRepo> RepoPins::DefinitionOf(Latest& latest) {
  if (latest.definition) return *latest.definition;
  ASSIGN_OR_RETURN(const std::string text,
                   ReadBlob(ledger_, "", latest.commit.pin().definition()));
  ASSIGN_OR_RETURN(v1::AddedRepo added, ParseJsonAs<v1::AddedRepo>(text));
  return latest.definition.emplace(std::move(added));
}

absl::StatusOr<std::optional<v1::AddedRepo>> RepoPins::Find(
    const std::string& repo) {
  RETURN_IF_ERROR(Refresh());
  const std::scoped_lock lock(mutex_);
  const auto latest = by_pin_name_.find(RepoPinName(repo));
  if (latest == by_pin_name_.end()) return std::nullopt;
  ASSIGN_OR_RETURN(v1::AddedRepo added, DefinitionOf(latest->second));
  if (added.removed()) return std::nullopt;
  return added;
}

absl::StatusOr<std::vector<v1::ListReposResponse::Entry>> RepoPins::List() {
  RETURN_IF_ERROR(Refresh());
  const std::scoped_lock lock(mutex_);
  std::vector<v1::ListReposResponse::Entry> entries;
  for (auto& [name, latest] : by_pin_name_) {
    ASSIGN_OR_RETURN(const v1::AddedRepo added, DefinitionOf(latest));
    if (added.removed()) continue;
    v1::ListReposResponse::Entry& entry = entries.emplace_back();
    entry.set_repo(added.repo());
    *entry.mutable_sources() = added.sources();
    *entry.mutable_settings() = added.settings();
    entry.set_added_by(latest.commit.pin().accepted_by());
    entry.set_add_time(latest.commit.time());
  }
  std::ranges::sort(entries, {}, &v1::ListReposResponse::Entry::repo);
  return entries;
}

}  // namespace agentvault::gateway
