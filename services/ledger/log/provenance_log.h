// provenance.log: one row for each block. It is only a view of the ledger, so a
// failure to write it is logged and fails nothing.

#ifndef SERVICES_LEDGER_LOG_PROVENANCE_LOG_H_
#define SERVICES_LEDGER_LOG_PROVENANCE_LOG_H_

#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "lib/base/files.h"
#include "lib/provenance/ledger_api.h"
#include "services/ledger/store/reader.h"

namespace agentvault::ledger {

// Thread-safe. Its arguments must outlive it.
class ProvenanceLog {
 public:
  ProvenanceLog(Path file, LedgerApi& ledger, const Reader& reader)
      : file_(std::move(file)), ledger_(ledger), reader_(reader) {}

  void Append(const Record& evidence);

  // Adds the rows that follow the file's last one, or all if the file is gone.
  // An empty file has been rotated, and is left alone.
  void CatchUp();

  // Writes the rows of these evidence commits again, now that their blobs are
  // erased.
  absl::Status Redact(const std::map<std::string, Record>& evidence);

 private:
  absl::StatusOr<std::string> RowOf(const Record& evidence);
  absl::Status WriteRow(const Record& evidence);
  absl::Status WriteMissingRows();

  const Path file_;
  LedgerApi& ledger_;
  const Reader& reader_;
  std::mutex mutex_;
};

}  // namespace agentvault::ledger

#endif  // SERVICES_LEDGER_LOG_PROVENANCE_LOG_H_
