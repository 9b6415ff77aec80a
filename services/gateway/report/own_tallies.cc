#include "services/gateway/report/own_tallies.h"

#include <algorithm>

#include "lib/access/ownership.h"
#include "lib/base/status.h"
#include "lib/task/blocks.h"
#include "lib/task/budget.h"
#include "lib/task/task_reader.h"

namespace agentvault::gateway {
namespace {

constexpr size_t kMaxCachedTasks = 20'000;
// A task that has ended and was submitted this long before a range is not read.
constexpr absl::Duration kLongestRun = absl::Hours(7 * 24);

bool IsWithin(const v1::TimeRange& range, const std::string& time) {
  return time >= range.from() && time < range.until();
}

}  // namespace

absl::StatusOr<OwnTallies::Shares> OwnTallies::SharesOf(
    const v1::TaskEntry& entry, const std::string& from) {
  ASSIGN_OR_RETURN(const absl::Time start, ParseTimestamp(from));
  if (IsFinal(entry.state())) {
    if (entry.create_time() < Timestamp(start - kLongestRun)) return Shares();
    const std::scoped_lock lock(mutex_);
    if (const auto known = sealed_.find(entry.task_id());
        known != sealed_.end())
      return known->second;
  }
  TaskReader task(ledger_, entry.task_id());
  RETURN_IF_ERROR(task.Refresh());
  Shares shares;
  for (const Record& record : task.trail().records()) {
    const v1::Commit& commit = record.commit;
    ASSIGN_OR_RETURN(const absl::Time time, ParseTimestamp(commit.time()));
    const std::string quarter =
        Timestamp(absl::UnixEpoch() +
                  absl::Floor(time - absl::UnixEpoch(), absl::Minutes(15)));
    if (shares.empty() || shares.back().time != quarter)
      shares.push_back({.time = quarter});
    Share& share = shares.back();
    ++share.commits;
    AddTo(*share.tally.mutable_spent(), CostOf(commit, task.trail()));
    if (IsNewBlock(commit))
      ++(*share.tally.mutable_blocks())[NameOf(commit.evidence().class_())];
  }
  if (task.trail().seal() != nullptr) {
    const std::scoped_lock lock(mutex_);
    if (sealed_.size() == kMaxCachedTasks) sealed_.clear();
    sealed_[entry.task_id()] = shares;
  }
  return shares;
}

absl::StatusOr<v1::GetTalliesResponse> OwnTallies::Get(
    const std::string& submitter, const v1::GetTalliesRequest& request) {
  v1::GetTalliesResponse response;
  std::string from = TimestampNow();
  for (const v1::TimeRange& range : request.ranges()) {
    response.add_tallies()->mutable_spent();
    if (!range.from().empty()) from = std::min(from, range.from());
  }
  const auto add = [&](const v1::TaskEntry& entry) -> absl::Status {
    ASSIGN_OR_RETURN(const Shares shares, SharesOf(entry, from));
    for (int i = 0; i < request.ranges_size(); ++i) {
      const v1::TimeRange& range = request.ranges(i);
      v1::Tally& tally = *response.mutable_tallies(i);
      if (range.from().empty() || IsWithin(range, entry.create_time()))
        ++(*tally.mutable_tasks())[NameOf(entry.state())];
      for (const Share& share : shares) {
        if (!IsWithin(range, share.time)) continue;
        AddTo(*tally.mutable_spent(), share.tally.spent());
        for (const auto& [name, count] : share.tally.blocks())
          (*tally.mutable_blocks())[name] += count;
      }
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(VisitOwnTasks(ledger_, submitter, add));
  return response;
}

absl::StatusOr<uint64_t> OwnTallies::CountCommits(const std::string& submitter,
                                                  const v1::TimeRange& range) {
  uint64_t commits = 0;
  const auto add = [&](const v1::TaskEntry& entry) -> absl::Status {
    ASSIGN_OR_RETURN(const Shares shares, SharesOf(entry, range.from()));
    for (const Share& share : shares) {
      if (IsWithin(range, share.time)) commits += share.commits;
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(VisitOwnTasks(ledger_, submitter, add));
  return commits;
}

}  // namespace agentvault::gateway
