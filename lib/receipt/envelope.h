#ifndef LIB_RECEIPT_ENVELOPE_H_
#define LIB_RECEIPT_ENVELOPE_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "lib/crypto/crypto.h"

namespace agentvault {

// A DSSE envelope around an in-toto statement, with one Ed25519 signature.
struct Envelope {
  static Envelope Sign(std::string statement, const SigningKey& key);

  // Takes only what ToLine makes, so that a receipt has one spelling.
  static absl::StatusOr<Envelope> Parse(absl::string_view line);

  // Canonical JSON, with no newline.
  std::string ToLine() const;

  // True if the key that it names signed it. Whether that key may is for the
  // caller to say.
  bool HasValidSignature() const;

  std::string statement;
  std::string key;  // As PublicKey::ToString gives it.
  std::string signature;
};

}  // namespace agentvault

#endif  // LIB_RECEIPT_ENVELOPE_H_
