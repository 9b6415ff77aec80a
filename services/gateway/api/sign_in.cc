#include "services/gateway/api/sign_in.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "lib/crypto/crypto.h"

namespace agentvault::gateway {

std::string SignInCodes::Issue(std::string token) {
  constexpr size_t kMostCodes = 100;
  std::string code = absl::BytesToHexString(RandomBytes(16));
  const std::scoped_lock lock(mutex_);
  if (by_hash_.size() == kMostCodes) {
    by_hash_.erase(std::ranges::min_element(
        by_hash_, {}, [](const auto& entry) { return entry.second.expiry; }));
  }
  by_hash_[Sha256({code})] = {std::move(token),
                              Clock::now() + std::chrono::hours(1)};
  return code;
}

absl::StatusOr<std::string> SignInCodes::Redeem(const std::string& code) {
  const std::scoped_lock lock(mutex_);
  const auto issued = by_hash_.extract(Sha256({code}));
  if (issued.empty() || issued.mapped().expiry < Clock::now()) {
    return absl::UnauthenticatedError(
        "the sign-in link has been used or has expired; run `agent-vault open` "
        "for a new one");
  }
  return issued.mapped().token;
}

}  // namespace agentvault::gateway
