// provenance.log: one row for each block, in the order of the log. It is only a
// view of the ledger, so whatever else is found in its place is written over.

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

  // Adds new rows and, if another program has changed the file, checks it from
  // its start. It does a page of rows, and says whether that was the last.
  absl::StatusOr<bool> Advance();

  // Advances until the file is right.
  absl::Status CatchUp(const std::stop_token& stop = {});

  // Has the next call check the file from its start, even if it looks
  // untouched.
  void Distrust();

  // Writes the rows from this evidence's on again, since blobs were erased.
  absl::Status Redact(const Record& evidence);

 private:
  // The file's device, inode, size, and times of change.
  using Fingerprint = std::array<int64_t, 7>;

  static Fingerprint FingerprintOf(int fd);

  // These need `mutex_`.
  absl::StatusOr<UniqueFd> Open();
  absl::StatusOr<bool> WritePage(int fd);
  absl::StatusOr<std::string> RowAt(uint64_t position, int fd);
  absl::Status Put(int fd, const std::string& row);
  absl::Status CutOffTheRest(int fd);

  const Path file_;
  LedgerApi& ledger_;
  const Store& store_;

  std::mutex mutex_;  // Guards what follows.
  // While the file has this fingerprint, its first `checked_bytes_` are the
  // rows of all evidence before `next_position_`.
  Fingerprint fingerprint_ = {};
  off_t checked_bytes_ = 0;
  uint64_t next_position_ = 0;
};

}  // namespace agentvault::ledger

#endif  // SERVICES_LEDGER_LOG_PROVENANCE_LOG_H_
