#ifndef SERVICES_LEDGER_MAINTENANCE_ERASER_H_
#define SERVICES_LEDGER_MAINTENANCE_ERASER_H_

#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

#include "absl/status/statusor.h"
#include "lib/base/time.h"
#include "lib/crypto/key_file.h"
#include "lib/record/ledger_api.h"
#include "services/ledger/log/provenance_log.h"
#include "services/ledger/store/store.h"

namespace agentvault::ledger {

// Records an erasure in the ledger, and then removes its blobs from the disk.
// Thread-safe. Its arguments must outlive it.
class Eraser {
 public:
  Eraser(LedgerApi& ledger, Store& store, const KeyFile& key,
         ProvenanceLog& provenance_log)
      : ledger_(ledger),
        store_(store),
        key_(key),
        provenance_log_(provenance_log) {}

  absl::StatusOr<v1::EraseResponse> Erase(const v1::EraseRequest& request,
                                          const std::string& admin);

  // Erases the tasks that ended before `cutoff`, if there is one, and finishes
  // any erasure that a crash interrupted.
  absl::Status Sweep(std::optional<absl::Time> cutoff,
                     const std::stop_token& stop);

 private:
  absl::StatusOr<v1::EraseResponse> RecordErasure(
      const v1::EraseRequest& request, const std::string& admin);
  absl::Status RecordErasuresBefore(absl::Time cutoff,
                                    const std::stop_token& stop);
  absl::Status Purge();

  LedgerApi& ledger_;
  Store& store_;
  const KeyFile& key_;
  ProvenanceLog& provenance_log_;
  std::mutex mutex_;
};

}  // namespace agentvault::ledger

#endif  // SERVICES_LEDGER_MAINTENANCE_ERASER_H_
