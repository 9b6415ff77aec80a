#ifndef SERVICES_EXECUTOR_RECORD_SPOOL_H_
#define SERVICES_EXECUTOR_RECORD_SPOOL_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/status/statusor.h"
#include "lib/base/files.h"
#include "lib/record/ledger_api.h"

namespace agentvault::executor {

// Appends evidence and results to the ledger. While the ledger is unavailable
// it queues them in order, on disk or, if the disk is full, in memory. Memory
// use is bounded, since no step starts until the spool is empty. Thread-safe.
class Spool {
 public:
  // Picks up what an earlier run left in `directory`.
  static absl::StatusOr<std::unique_ptr<Spool>> Open(const Path& directory,
                                                     LedgerApi& ledger);
  // Tries once more to save or send what is only in memory.
  ~Spool();

  // Fails only if the ledger will never take it.
  absl::Status Append(const v1::AppendRequest& request);

  // Sends what is spooled. OK means that nothing is left.
  absl::Status Flush();

 private:
  struct Entry {
    Path file;
    // Null if an earlier run left it.
    std::shared_ptr<const v1::AppendRequest> request;
    bool saved = true;
  };

  Spool(Path directory, LedgerApi& ledger, const std::vector<Path>& files);

  // OK once the spool is done with it.
  absl::Status Send(const Entry& entry);

  // These need `mutex_`.
  absl::Status SaveAll();
  absl::Status Save(const Entry& entry) const;

  void TakeReserve() const;

  const Path directory_;
  LedgerApi& ledger_;
  std::mutex flush_mutex_;
  std::mutex mutex_;  // Guards what follows.
  std::deque<Entry> entries_;
  uint64_t next_number_ = 0;
};

}  // namespace agentvault::executor

#endif  // SERVICES_EXECUTOR_RECORD_SPOOL_H_
