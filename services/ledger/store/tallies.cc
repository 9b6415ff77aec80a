#include "services/ledger/store/tallies.h"

#include <algorithm>

#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/base/time.h"
#include "lib/task/blocks.h"
#include "lib/task/budget.h"
#include "services/ledger/store/schema.h"

namespace agentvault::ledger {
namespace {

constexpr uint64_t kAllTime = 0;

absl::StatusOr<uint64_t> QuarterOf(const std::string& text) {
  ASSIGN_OR_RETURN(const absl::Time time, ParseTimestamp(text));
  return std::max<int64_t>(absl::ToUnixSeconds(time) / 900, kAllTime + 1);
}

// The quarters from `first` up to, and not including, `end`.
absl::StatusOr<v1::Tally> Sum(const Store& store, uint64_t first,
                              uint64_t end) {
  ASSIGN_OR_RETURN(
      const std::vector<Row> rows,
      store.Scan(schema::Tallies(), schema::Number(first), end - first));
  v1::Tally sum;
  sum.mutable_spent();
  for (const Row& row : rows) {
    if (schema::LastNumber(row.name) >= end) break;
    v1::Tally part;
    if (!part.ParseFromString(row.value))
      return absl::DataLossError("the index of tallies is damaged");
    for (const auto& [state, count] : part.tasks())
      (*sum.mutable_tasks())[state] += count;
    for (const auto& [name, count] : part.blocks())
      (*sum.mutable_blocks())[name] += count;
    AddTo(*sum.mutable_spent(), part.spent());
  }
  return sum;
}

}  // namespace

absl::Status TallyWriter::Add(const v1::Commit& commit, const Trail& trail,
                              v1::TaskState before, Batch& batch) {
  if (trail.state() != before) {
    return Change(
        trail.first().commit.time(),
        [&](v1::Tally& tally) {
          auto& tasks = *tally.mutable_tasks();
          ++tasks[NameOf(trail.state())];
          if (before != v1::TASK_STATE_UNSPECIFIED &&
              --tasks[NameOf(before)] == 0) {
            tasks.erase(NameOf(before));
          }
        },
        batch);
  }
  const v1::Budget cost = CostOf(commit, trail);
  if (!IsNewBlock(commit) && cost.ByteSizeLong() == 0) return absl::OkStatus();
  return Change(
      commit.time(),
      [&](v1::Tally& tally) {
        AddTo(*tally.mutable_spent(), cost);
        if (IsNewBlock(commit))
          ++(*tally.mutable_blocks())[NameOf(commit.evidence().class_())];
      },
      batch);
}

absl::Status TallyWriter::Change(const std::string& time,
                                 const std::function<void(v1::Tally&)>& change,
                                 Batch& batch) {
  ASSIGN_OR_RETURN(const uint64_t own, QuarterOf(time));
  for (const uint64_t quarter : {own, kAllTime}) {
    if (!recent_.contains(quarter)) {
      ASSIGN_OR_RETURN(v1::Tally stored, Sum(store_, quarter, quarter + 1));
      recent_[quarter] = std::move(stored);
    }
    change(recent_[quarter]);
    batch.push_back({schema::Tallies() + schema::Number(quarter),
                     recent_[quarter].SerializeAsString()});
  }
  return absl::OkStatus();
}

void TallyWriter::OnBatchesStored() {
  if (recent_.size() > 64) recent_.clear();
}

absl::StatusOr<v1::GetTalliesResponse> ReadTallies(
    const Store& store, const v1::GetTalliesRequest& request) {
  constexpr uint64_t kMaxQuarters = 31 * 96;
  if (request.ranges_size() > 100)
    return Invalid("ranges: a request can list at most 100 of them");
  v1::GetTalliesResponse response;
  for (const v1::TimeRange& range : request.ranges()) {
    uint64_t first = kAllTime;
    uint64_t end = kAllTime + 1;
    if (range.ByteSizeLong() > 0) {
      ASSIGN_OR_RETURN(first, QuarterOf(range.from()));
      ASSIGN_OR_RETURN(end, QuarterOf(range.until()));
    }
    if (end < first || end - first > kMaxQuarters) {
      return Invalid(
          "ranges: each range must end after it starts, and span at most 31 "
          "days");
    }
    ASSIGN_OR_RETURN(*response.add_tallies(), Sum(store, first, end));
  }
  return response;
}

}  // namespace agentvault::ledger
