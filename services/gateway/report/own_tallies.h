#ifndef SERVICES_GATEWAY_REPORT_OWN_TALLIES_H_
#define SERVICES_GATEWAY_REPORT_OWN_TALLIES_H_

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agentvault/v1/ledger.pb.h"
#include "lib/record/ledger_api.h"

namespace agentvault::gateway {

// The ledger's tallies count everyone's tasks. This counts one submitter's,
// from their trails. Thread-safe. `ledger` must outlive it.
class OwnTallies {
 public:
  explicit OwnTallies(LedgerApi& ledger) : ledger_(ledger) {}

  // As the ledger's GetTallies, but a range with neither end has only `tasks`.
  absl::StatusOr<v1::GetTalliesResponse> Get(
      const std::string& submitter, const v1::GetTalliesRequest& request);
  absl::StatusOr<uint64_t> CountCommits(const std::string& submitter,
                                        const v1::TimeRange& range);

 private:
  // What one task did in one quarter of an hour.
  struct Share {
    std::string time;
    uint64_t commits = 0;
    v1::Tally tally = {};
  };
  using Shares = std::vector<Share>;

  // Empty if the task cannot have done anything since `from`.
  absl::StatusOr<Shares> SharesOf(const v1::TaskEntry& entry,
                                  const std::string& from);

  LedgerApi& ledger_;
  std::mutex mutex_;
  // A page asks again and again, and these tasks have ended.
  std::map<std::string, Shares> sealed_;
};

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_REPORT_OWN_TALLIES_H_
