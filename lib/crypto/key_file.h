#ifndef LIB_CRYPTO_KEY_FILE_H_
#define LIB_CRYPTO_KEY_FILE_H_

#include <memory>
#include <utility>

#include "absl/status/statusor.h"
#include "lib/base/files.h"
#include "lib/crypto/crypto.h"

namespace agentvault {

// A service's key, which `key rotate` can replace while the service runs.
// Thread-safe.
class KeyFile {
 public:
  static absl::StatusOr<KeyFile> Open(const Path& path);

  // What the file holds now or, if it cannot be read, what it held last.
  SigningKey Current() const;

 private:
  struct State;

  explicit KeyFile(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

}  // namespace agentvault

#endif  // LIB_CRYPTO_KEY_FILE_H_
