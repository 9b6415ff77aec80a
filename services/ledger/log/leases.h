#ifndef SERVICES_LEDGER_LOG_LEASES_H_
#define SERVICES_LEDGER_LOG_LEASES_H_

#include <mutex>
#include <string>

#include "absl/status/statusor.h"
#include "agentvault/v1/ledger.pb.h"
#include "services/ledger/store/store.h"

namespace agentvault::ledger {

// Says which gateway works on a task. A lease only saves wasted work: safety
// comes from each commit citing the task's latest commit. Thread-safe.
class Leases {
 public:
  explicit Leases(Store& store) : store_(store) {}

  absl::StatusOr<v1::AcquireLeaseResponse> Acquire(
      const v1::AcquireLeaseRequest& request);

  // FailedPrecondition if someone else's lease has not expired.
  absl::Status CheckNoOtherHolder(const std::string& task_id,
                                  const std::string& holder) const;

 private:
  Store& store_;
  std::mutex mutex_;
};

}  // namespace agentvault::ledger

#endif  // SERVICES_LEDGER_LOG_LEASES_H_
