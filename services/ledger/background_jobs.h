#ifndef SERVICES_LEDGER_BACKGROUND_JOBS_H_
#define SERVICES_LEDGER_BACKGROUND_JOBS_H_

#include <thread>
#include <vector>

#include "services/ledger/ledger.h"
#include "services/ledger/maintenance/retention.h"
#include "services/ledger/self_check.h"

namespace agentvault::ledger {

// Runs the ledger's periodic jobs, each on its own thread, until it is
// destroyed. The jobs take the time as an argument, and only this class sleeps.
class BackgroundJobs {
 public:
  // `ledger` must outlive it.
  explicit BackgroundJobs(Ledger& ledger);

 private:
  void RunRetentionClock(const std::stop_token& stop);

  Ledger& ledger_;
  SelfCheck self_check_;
  Retention retention_;
  std::vector<std::jthread> threads_;  // Last, so that they stop first.
};

}  // namespace agentvault::ledger

#endif  // SERVICES_LEDGER_BACKGROUND_JOBS_H_
