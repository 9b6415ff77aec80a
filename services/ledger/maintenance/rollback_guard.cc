#include "services/ledger/maintenance/rollback_guard.h"

#include <memory>
#include <string>

#include "absl/strings/str_cat.h"
#include "lib/access/key_ring.h"
#include "lib/base/log.h"
#include "lib/base/status.h"
#include "lib/tlog/known_checkpoints.h"
#include "lib/tlog/merkle.h"

namespace agentvault::ledger {

absl::StatusOr<bool> RollbackGuard::DatabaseContains(
    const Checkpoint& known) const {
  if (known.size > sequencer_.size()) return false;
  ASSIGN_OR_RETURN(const merkle::Frontier tree,
                   merkle::Frontier::Load(known.size, reader_.Nodes()));
  return tree.Root() == known.root;
}

absl::Status RollbackGuard::CheckKnown() {
  if (!sequencer_.health().ok()) return absl::OkStatus();
  ASSIGN_OR_RETURN(
      const auto known,
      ReadKnownCheckpoints(directory_, sequencer_.keys()->origin()));
  uint64_t held = 0;
  for (const CheckpointNote& note : known) {
    const absl::StatusOr<bool> holds = DatabaseContains(note.checkpoint);
    if (IsTransient(holds.status())) return holds.status();
    if (!holds.ok()) {
      sequencer_.StopAppends(holds.status());
    } else if (!*holds) {
      // A database that has diverged is trusted only up to the last checkpoint
      // that it matches.
      Stop(LossUpTo(
          known.back().checkpoint,
          note.checkpoint.size > size_at_start_ ? size_at_start_ : held));
    }
    if (!holds.value_or(false)) return absl::OkStatus();
    held = note.checkpoint.size;
  }
  const std::scoped_lock lock(mutex_);
  saved_size_ = 0;
  return absl::OkStatus();
}

absl::Status RollbackGuard::CheckSeen(const CheckpointNote& seen) {
  const std::shared_ptr<const KeyRing> keys = sequencer_.keys();
  if (!sequencer_.health().ok() || seen.checkpoint.origin != keys->origin() ||
      !seen.IsSignedByAny(keys->LogKeys(seen.checkpoint.size))) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const bool holds, DatabaseContains(seen.checkpoint));
  if (holds) return absl::OkStatus();
  Stop(LossUpTo(seen.checkpoint,
                seen.checkpoint.size > size_at_start_ ? size_at_start_ : 0));
  return KeepCheckpoint(directory_, seen);
}

void RollbackGuard::Stop(const v1::Loss& loss) {
  const std::string why = absl::StrCat(
      "the ledger is read-only: its database is missing the positions from ",
      loss.start(), " up to ", loss.end(),
      ", which it once signed. Restore a newer backup, or run `agent-vault "
      "reopen`");
  LogError(why);
  sequencer_.StopAppends(absl::DataLossError(why));
  const std::scoped_lock lock(mutex_);
  shortfall_ = loss;
}

absl::Status RollbackGuard::SaveLatest() {
  const std::scoped_lock lock(mutex_);
  if (!saved_size_ || *saved_size_ == sequencer_.size()) {
    return absl::OkStatus();
  }
  v1::SignedCheckpoint note;
  ASSIGN_OR_RETURN(const Checkpoint latest, reader_.ReadCheckpoint(&note));
  RETURN_IF_ERROR(MakeDirectories(directory_));
  RETURN_IF_ERROR(WriteFile(directory_ / "latest", note.note()));
  saved_size_ = latest.size;
  return absl::OkStatus();
}

std::optional<v1::Loss> RollbackGuard::shortfall() const {
  const std::scoped_lock lock(mutex_);
  return shortfall_;
}

}  // namespace agentvault::ledger
