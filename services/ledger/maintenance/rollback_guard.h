#ifndef SERVICES_LEDGER_MAINTENANCE_ROLLBACK_GUARD_H_
#define SERVICES_LEDGER_MAINTENANCE_ROLLBACK_GUARD_H_

#include <cstdint>
#include <mutex>
#include <optional>
#include <utility>

#include "absl/status/statusor.h"
#include "lib/base/files.h"
#include "lib/tlog/signed_note.h"
#include "services/ledger/log/sequencer.h"
#include "services/ledger/store/reader.h"

namespace agentvault::ledger {

// Makes the ledger read-only if its database is behind a checkpoint that this
// log signed, since its next append would sign a second history. Thread-safe.
// Its arguments must outlive it.
class RollbackGuard {
 public:
  RollbackGuard(Path directory, const Reader& reader, Sequencer& sequencer)
      : directory_(std::move(directory)),
        reader_(reader),
        sequencer_(sequencer),
        size_at_start_(sequencer.size()) {}
  ~RollbackGuard() { SaveLatest().IgnoreError(); }

  // Compares the database with the checkpoints in the directory. Call it before
  // any append.
  absl::Status CheckKnown();

  // Compares it with a checkpoint from outside, if this log did sign that.
  absl::Status CheckSeen(const CheckpointNote& seen);

  // Keeps the latest checkpoint in the directory.
  absl::Status SaveLatest();

  // The missing range, once it has made the ledger read-only.
  std::optional<v1::Loss> shortfall() const;

 private:
  absl::StatusOr<bool> DatabaseContains(const Checkpoint& known) const;
  void Stop(const v1::Loss& loss);

  const Path directory_;
  const Reader& reader_;
  Sequencer& sequencer_;
  const uint64_t size_at_start_;
  mutable std::mutex mutex_;
  std::optional<v1::Loss> shortfall_;
  std::optional<uint64_t> saved_size_;  // Nothing until CheckKnown has passed.
};

}  // namespace agentvault::ledger

#endif  // SERVICES_LEDGER_MAINTENANCE_ROLLBACK_GUARD_H_
