#include "services/ledger/store/time_index.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/clock.h"
#include "lib/base/status.h"
#include "lib/base/time.h"
#include "lib/record/commit.h"
#include "services/ledger/store/reader.h"
#include "services/ledger/store/schema.h"

namespace agentvault::ledger {
namespace {

// How far another service's clock may be ahead of the ledger's.
constexpr absl::Duration kMaxSkew = absl::Hours(1);

uint64_t SecondOf(absl::Time time) {
  return std::max<int64_t>(absl::ToUnixSeconds(time), 0);
}

// Neighbouring commits of one second.
struct Run {
  explicit Run(const Row& row)
      : second(schema::LastNumber(row.name.substr(0, schema::kNumberWidth))),
        first(schema::LastNumber(row.name)),
        last(schema::LastNumber(row.value)) {}

  uint64_t second;
  uint64_t first;
  uint64_t last;
};

struct Window {
  // The positions that its runs span.
  uint64_t start = UINT64_MAX;
  uint64_t end = 0;
  // The run with the earliest time after it.
  std::optional<Run> next;
};

absl::StatusOr<Window> ReadWindow(const Store& store, uint64_t first_second,
                                  uint64_t last_second) {
  constexpr size_t kPageRows = 1000;
  Window window;
  for (std::string from = schema::Number(first_second);;) {
    ASSIGN_OR_RETURN(const std::vector<Row> rows,
                     store.Scan(schema::Runs(), from, kPageRows));
    for (const Row& row : rows) {
      const Run run(row);
      if (run.second > last_second) {
        window.next = run;
        return window;
      }
      window.start = std::min(window.start, run.first);
      window.end = std::max(window.end, run.last + 1);
    }
    if (rows.size() < kPageRows) return window;
    from = rows.back().name + " ";
  }
}

// `otherwise` if the commit is damaged, which the verifier reports.
absl::StatusOr<uint64_t> SecondAt(const Store& store, uint64_t position,
                                  uint64_t otherwise) {
  ASSIGN_OR_RETURN(const v1::LogEntry entry, Reader(store).EntryAt(position));
  const absl::StatusOr<absl::Time> time = ParseTimestamp(
      DecodeCommit(entry.commit(), 0).value_or(Record()).commit.time());
  return time.ok() ? SecondOf(*time) : otherwise;
}

// The last commit before the window: one whose time is earlier.
absl::StatusOr<uint64_t> FindStart(const Store& store, uint64_t size,
                                   uint64_t from, const Window& window) {
  // The latest time before the window is the last that is known to be outside.
  ASSIGN_OR_RETURN(
      const std::vector<Row> before,
      store.Scan(schema::Runs(), schema::Number(from), 1, Order::kDescending));
  if (before.empty()) return 0;
  uint64_t position = std::min({Run(before[0]).last, window.start, size - 1});
  for (; position > 0; --position) {
    ASSIGN_OR_RETURN(const uint64_t second, SecondAt(store, position, from));
    if (second < from) break;
  }
  return position;
}

// One past the first commit after the window: one whose time is later.
absl::StatusOr<uint64_t> FindEnd(const Store& store, uint64_t size,
                                 uint64_t start, uint64_t until,
                                 const Window& window) {
  if (!window.next) return size;
  for (uint64_t position = std::max({window.next->first, window.end, start});
       position < size; ++position) {
    ASSIGN_OR_RETURN(const uint64_t second, SecondAt(store, position, until));
    if (second > until) return position + 1;
  }
  return size;
}

}  // namespace

void TimeIndexWriter::Add(uint64_t position, absl::Time time, Batch& batch) {
  if (const auto second = static_cast<int64_t>(SecondOf(time));
      second != second_) {
    second_ = second;
    first_ = position;
  }
  batch.push_back(
      {schema::Runs() + (schema::Number(second_) + schema::Number(first_)),
       schema::Number(position)});
}

absl::StatusOr<v1::Range> FindTimeRange(const Store& store, uint64_t size,
                                        absl::Time from, absl::Time until) {
  const bool has_end = until != absl::InfiniteFuture();
  if (!has_end) until = std::max(from, absl::Now()) + kMaxSkew;
  ASSIGN_OR_RETURN(const Window window,
                   ReadWindow(store, SecondOf(from), SecondOf(until)));
  ASSIGN_OR_RETURN(const uint64_t start,
                   FindStart(store, size, SecondOf(from), window));
  ASSIGN_OR_RETURN(
      const uint64_t end,
      has_end ? FindEnd(store, size, start, SecondOf(until), window) : size);
  v1::Range range;
  range.set_start(start);
  range.set_end(end);
  return range;
}

}  // namespace agentvault::ledger
