// C2SP signed notes, and the checkpoints that they carry.

#ifndef LIB_TLOG_SIGNED_NOTE_H_
#define LIB_TLOG_SIGNED_NOTE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "lib/crypto/crypto.h"

namespace agentvault {

// A named public key, written "NAME+ID+KEY".
struct VerifierKey {
  // The values are the signed note's type bytes.
  enum class Type : uint8_t { kSigner = 1, kWitness = 4 };

  static absl::StatusOr<VerifierKey> Parse(absl::string_view text,
                                           Type type = Type::kSigner);
  std::string ToString() const;
  // Four bytes that find a signature. They prove nothing.
  std::string Id() const;

  std::string name;
  PublicKey key;
  Type type = Type::kSigner;
};

class Note {
 public:
  static absl::StatusOr<Note> Parse(absl::string_view note);
  // `text` ends in a newline.
  static std::string Sign(absl::string_view text, const std::string& name,
                          const SigningKey& key);

  // Trust it only once IsSignedBy has said so.
  const std::string& text() const { return text_; }

  // True if it has a signature by this key, and none that only claims to be.
  bool IsSignedBy(const VerifierKey& signer) const;

  // The line that a witness adds to a checkpoint's note.
  std::string Cosign(const std::string& name, const SigningKey& key,
                     absl::Time time) const;

  // The witness's time, under the same rule as IsSignedBy.
  std::optional<absl::Time> CosignedAt(const VerifierKey& witness) const;

 private:
  struct Signature {
    std::string name;
    std::string id_and_signature;
  };

  std::string text_;
  std::vector<Signature> signatures_;
};

// The text of a log's signed note.
struct Checkpoint {
  static absl::StatusOr<Checkpoint> Parse(absl::string_view text);
  std::string ToString() const;

  std::string origin;
  uint64_t size = 0;
  std::string root;  // Raw.
};

// A checkpoint with its signatures, which nobody has checked yet.
struct CheckpointNote {
  // At most 64 KiB.
  static absl::StatusOr<CheckpointNote> Parse(absl::string_view text);

  bool IsSignedByAny(const std::vector<VerifierKey>& keys) const;

  std::string text;
  Note note;
  Checkpoint checkpoint;
};

}  // namespace agentvault

#endif  // LIB_TLOG_SIGNED_NOTE_H_
