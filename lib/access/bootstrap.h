#ifndef LIB_ACCESS_BOOTSTRAP_H_
#define LIB_ACCESS_BOOTSTRAP_H_

#include <array>
#include <cstdint>
#include <map>
#include <optional>

#include "absl/status/statusor.h"
#include "agentvault/v1/record.pb.h"
#include "lib/config/settings.h"
#include "lib/crypto/crypto.h"

namespace agentvault {

// In the ledger's directory: the first commits, which the ledger imports on its
// first start. So the ledger never needs the root key, and one whose store is
// lost cannot quietly begin again under the same keys.
inline constexpr const char* kBootstrapFile = "bootstrap.pb";

// Of the ledger's store. A higher one is refused. A backup names its format in
// this file, so that it can be refused without being opened.
inline constexpr uint64_t kStoreFormat = 1;
inline constexpr const char* kStoreFormatFile = "FORMAT";

// The roles whose keys the root grants.
inline constexpr std::array<v1::Role, 5> kKeyRoles = {
    v1::ROLE_LOG, v1::ROLE_GATEWAY, v1::ROLE_PLANNER, v1::ROLE_EXECUTOR,
    v1::ROLE_LEDGER};

struct NewLog {
  // The operator's own keys; the rest are made. A root key that is given here
  // is not written to the home.
  std::map<v1::Role, SigningKey> keys = {};
  std::optional<v1::Loss> loss = std::nullopt;
};

// Makes a new log in `settings.home`: its keys, its first commits, and an admin
// token named "local". AlreadyExists if the home has keys or a ledger.
absl::Status CreateLog(const Settings& settings, const NewLog& log = {});

}  // namespace agentvault

#endif  // LIB_ACCESS_BOOTSTRAP_H_
