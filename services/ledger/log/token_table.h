#ifndef SERVICES_LEDGER_LOG_TOKEN_TABLE_H_
#define SERVICES_LEDGER_LOG_TOKEN_TABLE_H_

#include <map>
#include <mutex>
#include <string>

#include "absl/status/statusor.h"
#include "agentvault/v1/ledger.pb.h"
#include "lib/record/commit.h"

namespace agentvault::ledger {

// The current tokens, built from the "tokens" topic, and the rules for changing
// them. Thread-safe.
class TokenTable {
 public:
  // Ignores a record that is not about tokens.
  void Add(const Record& record);

  // Unauthenticated unless the token was granted and not revoked.
  absl::StatusOr<v1::Caller> Authenticate(const std::string& token) const;

  absl::StatusOr<v1::Token> Find(const std::string& name) const;
  absl::StatusOr<v1::ListTokensResponse> List(
      const v1::ListTokensRequest& request) const;

  // Each returns whether a commit is needed. A repeated request needs none.
  absl::StatusOr<bool> CheckGrant(const v1::CreateTokenRequest& request) const;
  absl::StatusOr<bool> CheckRevocation(const std::string& name) const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, v1::Token> by_name_;
  std::map<std::string, std::string> names_by_hash_;
};

}  // namespace agentvault::ledger

#endif  // SERVICES_LEDGER_LOG_TOKEN_TABLE_H_
