#include "services/gateway/schedule/webhook.h"

#include <openssl/crypto.h>
#include <openssl/hmac.h>

#include <array>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "lib/crypto/crypto.h"

namespace agentvault::gateway {
namespace {

std::string Hmac(const std::string& key, const std::string& message) {
  std::array<unsigned char, kHashSize> mac = {};
  HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
       reinterpret_cast<const unsigned char*>(message.data()), message.size(),
       mac.data(), nullptr);
  return {mac.begin(), mac.end()};
}

// In a time that tells nothing of either, not even a length.
bool IsSame(absl::string_view a, absl::string_view b) {
  return CRYPTO_memcmp(Sha256({a}).data(), Sha256({b}).data(), kHashSize) == 0;
}

}  // namespace

bool IsSignedWebhook(const std::string& secret,
                     const std::function<std::string(const char*)>& header,
                     const std::string& body, absl::Time now) {
  if (IsSame(header("x-hub-signature-256"),
             "sha256=" + absl::BytesToHexString(Hmac(secret, body))))
    return true;
  if (IsSame(header("x-gitlab-token"), secret)) return true;

  // GitLab's signing token.
  std::string key;
  int64_t sent = 0;
  if (!secret.starts_with("whsec_") ||
      !absl::Base64Unescape(secret.substr(6), &key) ||
      !absl::SimpleAtoi(header("webhook-timestamp"), &sent) ||
      absl::AbsDuration(now - absl::FromUnixSeconds(sent)) > absl::Minutes(5)) {
    return false;
  }
  const std::string expected =
      "v1," + absl::Base64Escape(Hmac(key, absl::StrCat(header("webhook-id"),
                                                        ".", sent, ".", body)));
  const std::vector<std::string> given =
      absl::StrSplit(header("webhook-signature"), ' ');
  return std::ranges::any_of(
      given, [&](const std::string& one) { return IsSame(one, expected); });
}

}  // namespace agentvault::gateway
