#ifndef CLI_DROP_SENDER_H_
#define CLI_DROP_SENDER_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agentvault/v1/drop.pb.h"
#include "lib/access/key_ring.h"
#include "lib/drop/drop_log.h"
#include "lib/tlog/signed_note.h"

namespace agentvault::cli {

// A sender's directory: its key, a copy of each note, and its drafts. It needs
// no service, and runs nothing that it reads. It is locked for as long as this
// lives.
class Sender {
 public:
  // With no remote in `config`, it creates a repository in the directory.
  static absl::StatusOr<Sender> Create(const Path& directory,
                                       v1::GatekeeperConfig config);
  static absl::StatusOr<Sender> Open(const Path& directory);

  const Path& directory() const { return directory_; }
  const v1::GatekeeperConfig& config() const { return config_; }
  const VerifierKey& root() const { return root_; }
  const SigningKey& key() const { return key_; }
  std::string origin() const;
  // It is by this sender, a colleague, or a gateway of the ledger.
  bool Trusts(const SignedNote& note) const;
  absl::StatusOr<GitRemote> RemoteAt(const std::string& url) const;

  // Signs it and keeps it, for the next Sync to push.
  absl::StatusOr<SignedNote> Send(v1::DropNote note) const;

  struct SyncResult {
    uint64_t received = 0;
    uint64_t sent = 0;
    std::vector<std::string> faults;
  };
  // Prints each fault as a warning at once, so that an error hides none.
  absl::StatusOr<SyncResult> Sync() const;

  // The last `most` notes, in the one order that every reader reaches.
  absl::StatusOr<std::vector<SignedNote>> Notes(size_t most = SIZE_MAX) const;

  // A draft is not signed, and goes nowhere until a person sends it.
  absl::StatusOr<std::string> SaveDraft(const v1::DropNote& note) const;
  absl::StatusOr<std::vector<std::pair<std::string, v1::DropNote>>> Drafts()
      const;
  absl::Status RemoveDraft(const std::string& id) const;

  // A person has read that held note, and lets an agent read it.
  absl::Status Release(const std::string& id) const;
  bool IsReleased(const std::string& id) const;

 private:
  Sender(Path directory, UniqueFd lock, v1::GatekeeperConfig config,
         VerifierKey root, SigningKey key)
      : directory_(std::move(directory)),
        lock_(std::move(lock)),
        config_(std::move(config)),
        root_(std::move(root)),
        key_(std::move(key)) {}

  absl::Status Keep(const SignedNote& note) const;
  absl::Status Pull(const DropLog& log, std::string& tip,
                    SyncResult& synced) const;

  Path directory_;
  UniqueFd lock_;
  v1::GatekeeperConfig config_;
  VerifierKey root_;
  SigningKey key_;
};

// The keys that a result says its ledger has, if the root signed them.
absl::StatusOr<KeyRing> KeysIn(const v1::ResultNote& result,
                               const VerifierKey& root);

}  // namespace agentvault::cli

#endif  // CLI_DROP_SENDER_H_
