#ifndef LIB_AUDIT_ANCHOR_H_
#define LIB_AUDIT_ANCHOR_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "lib/access/key_ring.h"
#include "lib/audit/entries.h"
#include "lib/record/ledger_api.h"
#include "lib/tlog/merkle.h"
#include "lib/tlog/signed_note.h"

namespace agentvault {

// What a verification hangs from: the log's keys, and a checkpoint that one of
// them signed. Whatever fails is a fault (fault.h).
class Anchor {
 public:
  // `log` and `root` must outlive it.
  Anchor(LogReader& log, const std::optional<VerifierKey>& root)
      : log_(log), root_(root) {}

  // Takes the latest checkpoint, which must have grown from the one before.
  absl::Status Advance();

  const CheckpointNote& note() const { return note_; }
  const Checkpoint& checkpoint() const { return note_.checkpoint; }
  const KeyRing& keys() const { return keys_; }
  // What `keys` was made from. They are signed, and have yet to be proved.
  const Entries& key_entries() const { return key_entries_; }

  absl::StatusOr<merkle::Hashes> ProofOf(uint64_t position);

  // True if the checkpoint has that leaf there.
  absl::StatusOr<bool> Holds(uint64_t position, const std::string& leaf_hash);

  // Shows that the checkpoint has each of them at its position.
  absl::Status Prove(const Entries& entries);

  // True if the smaller tree is a prefix of the larger.
  absl::StatusOr<bool> AgreesWith(const Checkpoint& other);

 private:
  absl::Status ReadKeys(uint64_t start, uint64_t end);

  LogReader& log_;
  const std::optional<VerifierKey>& root_;
  CheckpointNote note_;
  KeyRing keys_;
  Entries key_entries_;
};

}  // namespace agentvault

#endif  // LIB_AUDIT_ANCHOR_H_
