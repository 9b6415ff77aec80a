#ifndef LIB_CRYPTO_TREE_DIGEST_H_
#define LIB_CRYPTO_TREE_DIGEST_H_

#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "lib/base/files.h"

namespace agentvault {

// "sha256:" and a hash of every name, mode, link and byte below `root`. Owners
// and times do not count. `on_directory` is called before each one is read.
absl::StatusOr<std::string> TreeDigest(
    const Path& root,
    const std::function<void(const Path&)>& on_directory = {});

}  // namespace agentvault

#endif  // LIB_CRYPTO_TREE_DIGEST_H_
