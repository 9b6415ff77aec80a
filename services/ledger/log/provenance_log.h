// provenance.log has one line for each block, in ledger order. It is only a
// view of the ledger, so anything else found in its place is overwritten.

#ifndef SERVICES_LEDGER_LOG_PROVENANCE_LOG_H_
#define SERVICES_LEDGER_LOG_PROVENANCE_LOG_H_

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <mutex>
#include <stop_token>
#include <string>
#include <utility>

#include "lib/base/files.h"
#include "lib/record/ledger_api.h"
#include "services/ledger/store/store.h"

namespace agentvault::ledger {

// Thread-safe. Its arguments must outlive it.
class ProvenanceLog {
 public:
  ProvenanceLog(Path file, LedgerApi& ledger, const Store& store)
      : file_(std::move(file)), ledger_(ledger), store_(store) {}

  // Adds new lines and, if another program has changed the file, checks it from
  // its start. It handles one page of lines, and returns whether that was the
  // last.
  absl::StatusOr<bool> Advance();

  // Advances until the file is right.
  absl::Status CatchUp(const std::stop_token& stop = {});

  // Makes the next call check the file from its start, even if it looks
  // untouched.
  void ForceFullCheck();

  // Rewrites the lines from this block onwards, after blobs were erased.
  absl::Status Redact(const Record& evidence);

 private:
  // The file's device, inode, size, and times of change.
  using Fingerprint = std::array<int64_t, 7>;

  static Fingerprint FingerprintOf(int fd);

  // These need `mutex_`.
  absl::StatusOr<UniqueFd> Open();
  absl::StatusOr<bool> WritePage(int fd);
  absl::StatusOr<std::string> LineAt(uint64_t position, int fd);
  absl::Status Put(int fd, const std::string& row);
  absl::Status TruncateUnchecked(int fd);

  const Path file_;
  LedgerApi& ledger_;
  const Store& store_;

  std::mutex mutex_;  // Guards what follows.
  // While the file has this fingerprint, its first `checked_bytes_` are the
  // lines of all blocks before `next_position_`.
  Fingerprint fingerprint_ = {};
  off_t checked_bytes_ = 0;
  uint64_t next_position_ = 0;
};

}  // namespace agentvault::ledger

#endif  // SERVICES_LEDGER_LOG_PROVENANCE_LOG_H_
