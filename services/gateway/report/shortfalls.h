#ifndef SERVICES_GATEWAY_REPORT_SHORTFALLS_H_
#define SERVICES_GATEWAY_REPORT_SHORTFALLS_H_

#include <mutex>
#include <set>
#include <string>

#include "absl/status/status.h"
#include "agentvault/v1/gateway.pb.h"
#include "lib/rpc/remote_ledger.h"

namespace agentvault::gateway {

// Finds the tasks that are done but incomplete or withheld, which the approval
// queue does not show. Thread-safe.
class Shortfalls {
 public:
  // Fills the report's `incomplete` and `withheld` from the tasks that were
  // submitted in that time and are done. With a `submitter`, only from that
  // token's.
  absl::Status AddTo(v1::Report& report, RemoteLedger& ledger,
                     const v1::TimeRange& time, const std::string& submitter);

 private:
  absl::Status Look(const std::string& task_id, RemoteLedger& ledger,
                    v1::Report& report);

  std::mutex mutex_;
  // Tasks that lack nothing. One that is done never changes, and an open page
  // asks again and again.
  std::set<std::string> whole_;
};

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_REPORT_SHORTFALLS_H_
