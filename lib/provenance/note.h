// C2SP signed notes, and the checkpoints that they carry.

#ifndef LIB_PROVENANCE_NOTE_H_
#define LIB_PROVENANCE_NOTE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "lib/provenance/crypto.h"

namespace agentvault {

// A named public key, written "NAME+ID+KEY".
struct VerifierKey {
  static absl::StatusOr<VerifierKey> Parse(absl::string_view text);
  std::string ToString() const;
  // Four bytes that find a signature. They prove nothing.
  std::string Id() const;

  std::string name;
  PublicKey key;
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

}  // namespace agentvault

#endif  // LIB_PROVENANCE_NOTE_H_
