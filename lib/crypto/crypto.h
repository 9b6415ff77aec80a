// SHA-256, key files and randomness from OpenSSL, and Ed25519 from libsodium,
// which verifies more than twice as fast. All of it is thread-safe.

#ifndef LIB_CRYPTO_CRYPTO_H_
#define LIB_CRYPTO_CRYPTO_H_

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "lib/base/files.h"
#include "openssl/types.h"

namespace agentvault {

inline constexpr size_t kHashSize = 32;
inline constexpr size_t kSignatureSize = 64;

// Hashes input that comes in pieces. One thread at a time.
class Hasher {
 public:
  Hasher();
  void Add(absl::string_view bytes);
  // The raw hash. Call it once.
  std::string Finish();

 private:
  std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context_;
};

// The raw hash of the parts, joined.
std::string Sha256(std::initializer_list<absl::string_view> parts);

// "sha256:" and a raw hash in hex.
std::string FormatHash(absl::string_view hash);
// FormatHash of Sha256.
std::string HashId(std::initializer_list<absl::string_view> parts);
bool IsHashId(absl::string_view text);

std::string RandomBytes(size_t size);
std::string NewUuid();
// True only for the one spelling that NewUuid makes.
bool IsUuid(absl::string_view text);

// Takes only the spelling that absl::Base64Escape makes, so that what is signed
// or compared as text has one form.
absl::StatusOr<std::string> DecodeBase64(absl::string_view text);

class PublicKey {
 public:
  static absl::StatusOr<PublicKey> FromBytes(absl::string_view raw);
  // Takes what ToString makes.
  static absl::StatusOr<PublicKey> Parse(absl::string_view text);

  // Reads PEM: a public key, or a private one.
  static absl::StatusOr<PublicKey> Load(const Path& path);

  // "ed25519:" and base64.
  std::string ToString() const;
  const std::string& bytes() const { return bytes_; }

  bool Verify(absl::string_view message, absl::string_view signature) const;

 private:
  explicit PublicKey(absl::string_view raw) : bytes_(raw) {}

  std::string bytes_;
};

class SigningKey {
 public:
  static SigningKey Generate();
  // Reads unencrypted PKCS#8 PEM.
  static absl::StatusOr<SigningKey> Load(const Path& path);

  std::string ToPem() const;
  const PublicKey& public_key() const { return public_key_; }
  std::string Sign(absl::string_view message) const;

 private:
  explicit SigningKey(std::shared_ptr<EVP_PKEY> key);

  std::shared_ptr<EVP_PKEY> key_;
  PublicKey public_key_;
};

}  // namespace agentvault

#endif  // LIB_CRYPTO_CRYPTO_H_
