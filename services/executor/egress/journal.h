#ifndef SERVICES_EXECUTOR_EGRESS_JOURNAL_H_
#define SERVICES_EXECUTOR_EGRESS_JOURNAL_H_

#include <atomic>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "lib/base/masker.h"
#include "lib/crypto/key_file.h"
#include "lib/record/ledger_api.h"
#include "services/executor/policy/request.h"
#include "services/executor/record/step_recorder.h"

namespace agentvault::executor {

// The log of one step's proxy traffic. Thread-safe. Its arguments must outlive
// it.
class Journal {
 public:
  Journal(LedgerApi& ledger, const KeyFile& key, const Masker& masker,
          std::string task_id, std::string intent)
      : ledger_(ledger),
        key_(key),
        masker_(masker),
        task_id_(std::move(task_id)),
        intent_(std::move(intent)) {}

  // ResourceExhausted once the step's log is full. A request that cannot be
  // recorded is not forwarded.
  absl::Status CheckCapacity() const;

  // Returns OK once the ledger has the request. It is never spooled.
  absl::Status RecordBeforeSending(const ProxyRequest& request,
                                   const v1::Exchange& exchange);

  void Add(const v1::Exchange& exchange);
  // Logs the reason, since some clients do not show the proxy's response.
  void NoteFailure(const absl::Status& why) const;
  void AddBlock(ExecutorBlock block);

  // Each gives what has been added since it was last called.
  std::vector<ExecutorBlock> TakeBlocks();
  std::string TakeExchanges();

 private:
  LedgerApi& ledger_;
  const KeyFile& key_;
  const Masker& masker_;
  const std::string task_id_;
  const std::string intent_;
  std::atomic<int> recorded_requests_ = 0;

  mutable std::mutex mutex_;  // Guards what follows.
  std::string exchanges_;
  std::vector<ExecutorBlock> blocks_;
};

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_EGRESS_JOURNAL_H_
