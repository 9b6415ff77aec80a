#ifndef LIB_DROP_NOTE_H_
#define LIB_DROP_NOTE_H_

#include <string>

#include "absl/status/statusor.h"
#include "agentvault/v1/drop.pb.h"
#include "lib/crypto/crypto.h"

namespace agentvault {

inline constexpr size_t kMaxNoteBytes = size_t{15} << 20;

// A note of a dead drop, with its author's signature checked.
struct SignedNote {
  // Fills in the version, the author, the time and the nonce. InvalidArgument
  // if it is past the limit.
  static absl::StatusOr<SignedNote> Sign(v1::DropNote note,
                                         const SigningKey& key);
  // Takes only the exact bytes that Sign makes.
  static absl::StatusOr<SignedNote> Open(const std::string& file);

  // Where it belongs in the repository.
  std::string path() const;
  // Such as "task".
  std::string kind() const;

  // The hex SHA-256 of what is signed.
  std::string id;
  v1::DropNote note;
  std::string file;
};

}  // namespace agentvault

#endif  // LIB_DROP_NOTE_H_
