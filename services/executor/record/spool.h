#ifndef SERVICES_EXECUTOR_RECORD_SPOOL_H_
#define SERVICES_EXECUTOR_RECORD_SPOOL_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <string>

#include "absl/status/statusor.h"
#include "lib/base/files.h"
#include "lib/provenance/ledger_api.h"

namespace agentvault::executor {

// Appends evidence and results, and keeps them on disk, in order, while the
// ledger is down. Thread-safe.
class Spool {
 public:
  // Picks up what an earlier run left in `directory`.
  static absl::StatusOr<std::unique_ptr<Spool>> Open(const Path& directory,
                                                     LedgerApi& ledger);

  // OK means that it is in the ledger or in the spool.
  absl::Status Append(const v1::AppendRequest& request);

  // Sends what is spooled. OK means that nothing is left.
  absl::Status Flush();

 private:
  Spool(Path directory, LedgerApi& ledger, std::deque<Path> files);

  const Path directory_;
  LedgerApi& ledger_;
  std::mutex flush_mutex_;
  std::mutex mutex_;  // Guards what follows.
  std::deque<Path> files_;
  uint64_t next_number_ = 0;
};

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_RECORD_SPOOL_H_
