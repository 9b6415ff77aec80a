// Finds positions by time. A commit's time is reported by its author, so any
// part of the log may have been signed with a clock that was ahead or behind.

#ifndef SERVICES_LEDGER_STORE_TIME_INDEX_H_
#define SERVICES_LEDGER_STORE_TIME_INDEX_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "agentvault/v1/audit.pb.h"
#include "services/ledger/store/store.h"

namespace agentvault::ledger {

// One thread at a time.
class TimeIndexWriter {
 public:
  // Takes each commit, in order.
  void Add(uint64_t position, absl::Time time, Batch& batch);

 private:
  // The run of commits that the last one belongs to.
  int64_t second_ = -1;
  uint64_t first_ = 0;
};

// Of the first `size` commits, the range that holds each whose time is from
// `from` to `until`, all between those, and all beside them that were signed by
// a wrong clock. It reaches one commit further on each side. Either time may be
// infinite; a commit that is still dated in the future then decides nothing.
absl::StatusOr<v1::Range> FindTimeRange(const Store& store, uint64_t size,
                                        absl::Time from, absl::Time until);

}  // namespace agentvault::ledger

#endif  // SERVICES_LEDGER_STORE_TIME_INDEX_H_
