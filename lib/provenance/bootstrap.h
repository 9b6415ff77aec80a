#ifndef LIB_PROVENANCE_BOOTSTRAP_H_
#define LIB_PROVENANCE_BOOTSTRAP_H_

#include "absl/status/status.h"
#include "lib/config/settings.h"

namespace agentvault {

// In the ledger's directory: the first commits, which the ledger imports on its
// first start. So the ledger never needs the root key, and one whose store is
// lost cannot quietly begin again under the same keys.
inline constexpr const char* kBootstrapFile = "bootstrap.pb";

// Makes a new log in `settings.home`: its keys, its first commits, and an admin
// token named "local". AlreadyExists if the home has keys or a ledger.
absl::Status CreateLog(const Settings& settings);

}  // namespace agentvault

#endif  // LIB_PROVENANCE_BOOTSTRAP_H_
