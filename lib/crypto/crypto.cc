#include "lib/crypto/crypto.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/strip.h"
#include "lib/base/status.h"
#include "lib/config/text_file.h"
#include "openssl/err.h"
#include "openssl/evp.h"
#include "openssl/pem.h"
#include "openssl/rand.h"
#include "sodium.h"

namespace agentvault {
namespace {

constexpr size_t kPublicKeySize = 32;

using Context = std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)>;
using Bio = std::unique_ptr<BIO, int (*)(BIO*)>;

// For calls that fail only when a library is broken or out of memory. Going on
// could mean signing garbage.
void MustSucceed(bool ok) {
  if (ok) return;
  ERR_print_errors_fp(stderr);
  std::abort();
}

void StartSodium() {
  static const bool kStarted = sodium_init() >= 0;
  MustSucceed(kStarted);
}

Context NewContext() { return {EVP_MD_CTX_new(), EVP_MD_CTX_free}; }

const unsigned char* In(absl::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

unsigned char* Out(std::string& bytes) {
  return reinterpret_cast<unsigned char*>(bytes.data());
}

bool IsLowerHex(char c) {
  return absl::ascii_isxdigit(c) && !absl::ascii_isupper(c);
}

absl::StatusOr<std::shared_ptr<EVP_PKEY>> ReadPem(
    const Path& path, decltype(PEM_read_bio_PUBKEY) read) {
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path));
  const std::string pem = NormalizeTextFile(bytes);
  const Bio input(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())),
                  BIO_free);
  const auto no_password = [](char*, int, int, void*) { return -1; };
  std::shared_ptr<EVP_PKEY> key(
      read(input.get(), nullptr, no_password, nullptr), EVP_PKEY_free);
  ERR_clear_error();
  if (key != nullptr && EVP_PKEY_get_id(key.get()) == EVP_PKEY_ED25519) {
    return key;
  }
  return Invalid(path.string(),
                 " is not an unencrypted Ed25519 key in PEM; `openssl genpkey "
                 "-algorithm ed25519` generates one");
}

PublicKey PublicHalf(const EVP_PKEY& key) {
  std::string raw(kPublicKeySize, '\0');
  size_t size = raw.size();
  MustSucceed(EVP_PKEY_get_raw_public_key(&key, Out(raw), &size) == 1);
  return *PublicKey::FromBytes(raw);
}

}  // namespace

Hasher::Hasher() : context_(NewContext()) {
  // Fetched once: the lookup costs more than hashing a commit.
  static const EVP_MD* const kSha256 = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  MustSucceed(EVP_DigestInit_ex(context_.get(), kSha256, nullptr) == 1);
}

void Hasher::Add(absl::string_view bytes) {
  MustSucceed(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) ==
              1);
}

std::string Hasher::Finish() {
  std::string hash(kHashSize, '\0');
  MustSucceed(EVP_DigestFinal_ex(context_.get(), Out(hash), nullptr) == 1);
  return hash;
}

std::string Sha256(std::initializer_list<absl::string_view> parts) {
  Hasher hasher;
  for (const absl::string_view part : parts) hasher.Add(part);
  return hasher.Finish();
}

std::string FormatHash(absl::string_view hash) {
  return "sha256:" + absl::BytesToHexString(hash);
}

std::string HashId(std::initializer_list<absl::string_view> parts) {
  return FormatHash(Sha256(parts));
}

bool IsHashId(absl::string_view text) {
  return absl::ConsumePrefix(&text, "sha256:") &&
         text.size() == 2 * kHashSize && std::ranges::all_of(text, IsLowerHex);
}

std::string RandomBytes(size_t size) {
  std::string bytes(size, '\0');
  MustSucceed(RAND_bytes(Out(bytes), static_cast<int>(size)) == 1);
  return bytes;
}

std::string NewUuid() {
  std::string bytes = RandomBytes(16);
  bytes[6] = static_cast<char>((bytes[6] & 0x0f) | 0x40);  // Version 4.
  bytes[8] =
      static_cast<char>((bytes[8] & 0x3f) | 0x80);  // RFC 4122's variant.
  std::string text = absl::BytesToHexString(bytes);
  for (const size_t at : {8, 13, 18, 23}) text.insert(at, "-");
  return text;
}

bool IsUuid(absl::string_view text) {
  return std::ranges::equal(
      text, absl::string_view("xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"),
      [](char c, char form) {
        return form == 'x' ? IsLowerHex(c) : c == form;
      });
}

absl::StatusOr<std::string> DecodeBase64(absl::string_view text) {
  std::string bytes;
  if (absl::Base64Unescape(text, &bytes) && absl::Base64Escape(bytes) == text) {
    return bytes;
  }
  return Invalid("malformed base64");
}

absl::StatusOr<PublicKey> PublicKey::FromBytes(absl::string_view raw) {
  if (raw.size() != kPublicKeySize)
    return Invalid("a public key must have 32 bytes");
  return PublicKey(raw);
}

absl::StatusOr<PublicKey> PublicKey::Parse(absl::string_view text) {
  if (!absl::ConsumePrefix(&text, "ed25519:")) {
    return Invalid("a public key must start with \"ed25519:\"");
  }
  ASSIGN_OR_RETURN(const std::string raw, DecodeBase64(text));
  return FromBytes(raw);
}

absl::StatusOr<PublicKey> PublicKey::Load(const Path& path) {
  if (const auto secret = SigningKey::Load(path); secret.ok()) {
    return secret->public_key();
  }
  ASSIGN_OR_RETURN(const std::shared_ptr<EVP_PKEY> key,
                   ReadPem(path, PEM_read_bio_PUBKEY));
  return PublicHalf(*key);
}

std::string PublicKey::ToString() const {
  return "ed25519:" + absl::Base64Escape(bytes_);
}

bool PublicKey::Verify(absl::string_view message,
                       absl::string_view signature) const {
  StartSodium();
  return signature.size() == kSignatureSize &&
         crypto_sign_ed25519_verify_detached(In(signature), In(message),
                                             message.size(), In(bytes_)) == 0;
}

SigningKey::SigningKey(std::shared_ptr<EVP_PKEY> key)
    : key_(std::move(key)), public_key_(PublicHalf(*key_)) {}

SigningKey SigningKey::Generate() {
  std::shared_ptr<EVP_PKEY> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"),
                                EVP_PKEY_free);
  MustSucceed(key != nullptr);
  return SigningKey(std::move(key));
}

absl::StatusOr<SigningKey> SigningKey::Load(const Path& path) {
  ASSIGN_OR_RETURN(std::shared_ptr<EVP_PKEY> key,
                   ReadPem(path, PEM_read_bio_PrivateKey));
  return SigningKey(std::move(key));
}

std::string SigningKey::ToPem() const {
  const Bio output(BIO_new(BIO_s_mem()), BIO_free);
  MustSucceed(PEM_write_bio_PrivateKey(output.get(), key_.get(), nullptr,
                                       nullptr, 0, nullptr, nullptr) == 1);
  char* data = nullptr;
  const size_t size = BIO_get_mem_data(output.get(), &data);
  return {data, size};
}

std::string SigningKey::Sign(absl::string_view message) const {
  StartSodium();
  // libsodium's form: the seed, then the public key.
  std::array<unsigned char, crypto_sign_ed25519_SECRETKEYBYTES> secret;
  size_t size = crypto_sign_ed25519_SEEDBYTES;
  MustSucceed(EVP_PKEY_get_raw_private_key(key_.get(), secret.data(), &size) ==
              1);
  std::ranges::copy(public_key_.bytes(), secret.begin() + size);
  std::string signature(kSignatureSize, '\0');
  MustSucceed(crypto_sign_ed25519_detached(Out(signature), nullptr, In(message),
                                           message.size(), secret.data()) == 0);
  sodium_memzero(secret.data(), secret.size());
  return signature;
}

}  // namespace agentvault
