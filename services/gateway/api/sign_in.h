#ifndef SERVICES_GATEWAY_API_SIGN_IN_H_
#define SERVICES_GATEWAY_API_SIGN_IN_H_

#include <map>
#include <mutex>
#include <string>

#include "absl/status/statusor.h"
#include "lib/base/time.h"

namespace agentvault::gateway {

// Codes that a link can carry in place of a token, so that no token is left in
// a terminal or a browser's history. Each works once, within an hour, and is
// kept only in memory. Thread-safe.
class SignInCodes {
 public:
  std::string Issue(std::string token);
  // The token that asked for it, or Unauthenticated.
  absl::StatusOr<std::string> Redeem(const std::string& code);

 private:
  struct Issued {
    std::string token;
    Clock::time_point expiry;
  };

  std::mutex mutex_;
  std::map<std::string, Issued> by_hash_;
};

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_API_SIGN_IN_H_
