#include "lib/crypto/key_file.h"

#include <sys/stat.h>

#include <mutex>
#include <string>

#include "absl/strings/str_cat.h"
#include "lib/base/log.h"
#include "lib/base/status.h"

namespace agentvault {
namespace {

// Changes whenever the file does.
std::string VersionOf(const Path& path) {
  struct stat status;
  if (stat(path.c_str(), &status) != 0) return "";
  return absl::StrCat(status.st_ino, " ", status.st_ctim.tv_sec, " ",
                      status.st_ctim.tv_nsec);
}

}  // namespace

struct KeyFile::State {
  State(Path file, std::string seen, SigningKey loaded)
      : path(std::move(file)),
        version(std::move(seen)),
        key(std::move(loaded)) {}

  const Path path;
  std::mutex mutex;
  std::string version;
  SigningKey key;
};

absl::StatusOr<KeyFile> KeyFile::Open(const Path& path) {
  std::string version = VersionOf(path);
  if (version.empty()) {
    return Precondition(
        "cannot find the key ", path.string(),
        "; copy it from the directory that `agent-vault init` created or from "
        "a backup, or correct AGENT_VAULT_HOME");
  }
  ASSIGN_OR_RETURN(SigningKey key, SigningKey::Load(path));
  return KeyFile(
      std::make_shared<State>(path, std::move(version), std::move(key)));
}

SigningKey KeyFile::Current() const {
  const std::scoped_lock lock(state_->mutex);
  const std::string version = VersionOf(state_->path);
  if (std::exchange(state_->version, version) != version) {
    const absl::StatusOr<SigningKey> key = SigningKey::Load(state_->path);
    if (key.ok()) {
      state_->key = *key;
    } else {
      LogWarning(
          "the key file changed but cannot be read; still using the previous "
          "key",
          {{"error", key.status().message()}});
    }
  }
  return state_->key;
}

}  // namespace agentvault
