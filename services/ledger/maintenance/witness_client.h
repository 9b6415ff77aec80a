#ifndef SERVICES_LEDGER_MAINTENANCE_WITNESS_CLIENT_H_
#define SERVICES_LEDGER_MAINTENANCE_WITNESS_CLIENT_H_

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

#include "absl/status/statusor.h"
#include "lib/base/files.h"
#include "lib/base/time.h"
#include "lib/tlog/signed_note.h"
#include "services/ledger/log/sequencer.h"
#include "services/ledger/maintenance/rollback_guard.h"
#include "services/ledger/store/reader.h"

namespace agentvault::ledger {

struct WitnessAddress {
  // Accepts "VERIFIER_KEY@URL".
  static absl::StatusOr<WitnessAddress> Parse(const std::string& text);

  VerifierKey key;
  std::string url;  // What "/add-checkpoint" is added to.
};

// Has one witness cosign the log's checkpoints. No append waits for it.
// Thread-safe. Its arguments must outlive it.
class WitnessClient {
 public:
  // The latest cosigned checkpoint is kept in `directory`.
  WitnessClient(WitnessAddress address, const Path& directory,
                const Reader& reader, const Sequencer& sequencer,
                RollbackGuard& guard);

  // Sends the latest checkpoint if the witness lacks it, or if its time is
  // stale. One thread at a time.
  absl::Status Update(const std::stop_token& stop);

  // Returns the latest cosigned checkpoint. Unless the witness is failing, it
  // waits up to 5 s for one with `min_size` commits.
  absl::StatusOr<v1::SignedCheckpoint> AwaitCosigned(uint64_t min_size) const;

  const VerifierKey& key() const { return address_.key; }
  v1::WitnessStatus status() const;

 private:
  absl::Status Send(const std::stop_token& stop);
  absl::StatusOr<std::string> RequestFor(const CheckpointNote& latest) const;
  absl::Status SaveCosignature(const CheckpointNote& sent,
                               const std::string& reply);
  absl::Status HandleRefusal(const std::string& why,
                             const std::stop_token& stop);

  const WitnessAddress address_;
  const Path file_;
  const Reader& reader_;
  const Sequencer& sequencer_;
  RollbackGuard& guard_;
  uint64_t witness_size_ = 0;
  Clock::time_point refresh_at_;

  mutable std::mutex mutex_;  // Guards what follows.
  mutable std::condition_variable changed_;
  std::optional<CheckpointNote> cosigned_;
  absl::Status problem_;
};

}  // namespace agentvault::ledger

#endif  // SERVICES_LEDGER_MAINTENANCE_WITNESS_CLIENT_H_
