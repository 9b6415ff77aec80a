#ifndef SERVICES_LEDGER_STORE_INDEXER_H_
#define SERVICES_LEDGER_STORE_INDEXER_H_

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "lib/task/trail.h"
#include "services/ledger/store/reader.h"
#include "services/ledger/store/store.h"
#include "services/ledger/store/tallies.h"
#include "services/ledger/store/time_index.h"

namespace agentvault::ledger {

// Folds commits into their tasks' trails, and into the rows of the indexes.
// One thread at a time.
class Indexer {
 public:
  // Rebuilds the indexes from the log if they are absent or have another
  // version. `store` must outlive the indexer.
  static absl::StatusOr<Indexer> Open(Store& store);

  // Checks that the record may come next in its task, then adds its rows. If
  // that fails, nothing has changed.
  absl::Status Add(const Record& record, Batch& batch);

  // Call it once every batch so far is stored.
  void OnBatchesStored();

  const std::map<int, uint64_t>& evidence_counts() const {
    return evidence_counts_;
  }

 private:
  explicit Indexer(const Store& store) : store_(store), tallies_(store) {}

  absl::Status Rebuild(Store& store);
  absl::StatusOr<Trail*> LoadTrail(const std::string& task_id);
  absl::Status AddToTask(const Record& record, Batch& batch);

  const Store& store_;
  TallyWriter tallies_;
  TimeIndexWriter times_;
  std::map<std::string, Trail> trails_;
  // The request keys in batches that are not stored yet.
  std::set<std::string> unstored_request_keys_;
  std::map<int, uint64_t> evidence_counts_;
};

// Decodes a stored commit; DataLoss, naming the position, if it cannot be.
absl::StatusOr<Record> DecodeStored(const v1::LogEntry& entry);

// Visits a topic's stored commits, or the whole log's, a page at a time.
absl::Status ForEachEntry(
    const Reader& reader, const std::string& topic,
    const std::function<absl::Status(const v1::LogEntry&, Record)>& visit);

}  // namespace agentvault::ledger

#endif  // SERVICES_LEDGER_STORE_INDEXER_H_
