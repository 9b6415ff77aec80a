#ifndef SERVICES_LEDGER_STORE_TALLIES_H_
#define SERVICES_LEDGER_STORE_TALLIES_H_

#include <cstdint>
#include <map>

#include "absl/status/statusor.h"
#include "agentvault/v1/ledger.pb.h"
#include "lib/task/trail.h"
#include "services/ledger/store/store.h"

namespace agentvault::ledger {

// Keeps the counts of each quarter of an hour, which is the finest step that
// any time zone takes. One thread at a time.
class TallyWriter {
 public:
  explicit TallyWriter(const Store& store) : store_(store) {}

  // `trail` has just taken the commit, and was in the state `before`.
  absl::Status Add(const v1::Commit& commit, const Trail& trail,
                   v1::TaskState before, Batch& batch);
  // Call it once every batch so far is stored.
  void OnBatchesStored();

 private:
  absl::Status Change(const std::string& time,
                      const std::function<void(v1::Tally&)>& change,
                      Batch& batch);

  const Store& store_;
  std::map<uint64_t, v1::Tally> recent_;
};

// See ledger.proto.
absl::StatusOr<v1::GetTalliesResponse> ReadTallies(
    const Store& store, const v1::GetTalliesRequest& request);

}  // namespace agentvault::ledger

#endif  // SERVICES_LEDGER_STORE_TALLIES_H_
