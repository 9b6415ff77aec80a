#ifndef SERVICES_LEDGER_CARE_ERASER_H_
#define SERVICES_LEDGER_CARE_ERASER_H_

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

// Erases blobs: first on the record, then from the disk. Thread-safe. Its
// arguments must outlive it.
class Eraser {
 public:
  Eraser(LedgerApi& ledger, Store& store, const KeyFile& key,
         ProvenanceLog& rows)
      : ledger_(ledger), store_(store), key_(key), rows_(rows) {}

  absl::StatusOr<v1::EraseResponse> Erase(const v1::EraseRequest& request,
                                          const std::string& admin);

  // Erases the tasks that ended before `cutoff`, if there is one, and finishes
  // any erasure that a crash cut short.
  absl::Status Sweep(std::optional<absl::Time> cutoff,
                     const std::stop_token& stop);

 private:
  absl::StatusOr<v1::EraseResponse> SignErasure(const v1::EraseRequest& request,
                                                const std::string& admin);
  absl::Status SignErasuresBefore(absl::Time cutoff,
                                  const std::stop_token& stop);
  absl::Status Purge();

  LedgerApi& ledger_;
  Store& store_;
  const KeyFile& key_;
  ProvenanceLog& rows_;
  std::mutex mutex_;
};

}  // namespace agentvault::ledger

#endif  // SERVICES_LEDGER_CARE_ERASER_H_
