#ifndef SERVICES_LEDGER_LOG_SEQUENCER_H_
#define SERVICES_LEDGER_LOG_SEQUENCER_H_

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "lib/access/key_ring.h"
#include "lib/base/time.h"
#include "lib/crypto/key_file.h"
#include "lib/tlog/merkle.h"
#include "services/ledger/store/indexer.h"
#include "services/ledger/store/store.h"

namespace agentvault::ledger {

// The log's one writer. It gives each commit its position, and writes it with
// its tree hashes, index rows and a new checkpoint in one synced batch. Commits
// that arrive during a sync share the next one. Thread-safe.
class Sequencer {
 public:
  // Gets each new record once it is durable, in order, before its append
  // returns.
  using Observer = std::function<void(const Record&)>;

  using Done = std::function<void(absl::StatusOr<v1::AppendResponse>)>;

  // DataLoss if the stored keys, tree and checkpoint do not agree.
  static absl::StatusOr<std::unique_ptr<Sequencer>> Open(Store& store,
                                                         KeyFile log_key,
                                                         Observer observer);

  // Writes a new log's first commits, all or none.
  absl::Status Import(const v1::ListCommitsResponse& first);

  // `record` is `signed_commit` decoded, and its signature has been checked.
  // `blobs` are stored with it. `done` is called on the writer's thread, and
  // must not wait. `signed_commit` must last until then.
  void Append(const v1::SignedCommit& signed_commit, Record record, Batch blobs,
              Done done);

  uint64_t size() const;
  // Returns once the log is longer than `size`, or at the deadline.
  void WaitForGrowth(uint64_t size, Clock::time_point deadline) const;

  // A snapshot.
  std::shared_ptr<const KeyRing> keys() const;

  // An error while appends are refused. After a failed write it is Unavailable
  // until Recover succeeds. Damage and StopAppends are permanent.
  absl::Status health() const;
  void StopAppends(const absl::Status& why);

  // After a failed write, reopens the database and continues from what it
  // contains.
  absl::Status Recover();

  // FailedPrecondition unless the log's key file may sign the next checkpoint.
  // For use before the first append.
  absl::Status CheckLogKey() const {
    return SignerAt(*next_keys_, tree_.size()).status();
  }

  // For use before the first append.
  const Indexer& indexer() const { return *indexer_; }

 private:
  struct Pending {
    const v1::SignedCommit& signed_commit;
    Record record;
    Batch blobs;
    Done done;
    absl::Status status = absl::OkStatus();
    bool is_new = false;
  };

  Sequencer(Store& store, KeyFile log_key, Observer observer);

  absl::Status LoadState();
  absl::Status LoadTree();
  absl::Status ObserveUpTo(uint64_t size);
  void WriteQueue(const std::stop_token& stop);
  absl::Status WriteGroup(std::vector<Pending>& group);
  absl::Status AddToBatch(Pending& pending, Batch& batch,
                          std::map<std::string, uint64_t>& placed);
  absl::Status WriteWithCheckpoint(Batch& batch);
  absl::StatusOr<SigningKey> SignerAt(const KeyRing& keys, uint64_t size) const;

  Store& store_;
  const KeyFile log_key_;
  const Observer observer_;

  std::mutex write_mutex_;  // Once there has been an append, guards these.
  std::unique_ptr<Indexer> indexer_;
  uint64_t observed_ = 0;
  SigningKey last_signer_ = log_key_.Current();
  merkle::Frontier tree_;
  std::shared_ptr<const KeyRing> next_keys_ = std::make_shared<KeyRing>();

  mutable std::mutex mutex_;  // Guards what follows.
  mutable std::condition_variable changed_;
  std::condition_variable_any queued_;
  std::vector<Pending> queue_;
  uint64_t size_ = 0;
  std::string checkpoint_;
  std::shared_ptr<const KeyRing> keys_ = next_keys_;
  absl::Status health_;
  // While it is set, the tree and the indexer may be ahead of the database.
  absl::Status outage_;

  // Last, so that it stops first.
  std::jthread writer_{std::bind_front(&Sequencer::WriteQueue, this)};
};

}  // namespace agentvault::ledger

#endif  // SERVICES_LEDGER_LOG_SEQUENCER_H_
