// Where settings come from. The working directory is not among those places,
// since it is often a stranger's repository.

#ifndef LIB_CONFIG_ENV_FILES_H_
#define LIB_CONFIG_ENV_FILES_H_

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "lib/base/files.h"
#include "lib/config/dotenv.h"

namespace agentvault {

inline constexpr const char* kEnvFileName = ".env";

// In the environment of a program whose parent has read the files already, and
// has given it only what it may see.
inline constexpr const char* kSettingsAreGiven = "AGENT_VAULT_SETTINGS_GIVEN";

// True for one of Agent Vault's names, even if it is misspelt.
bool LooksLikeSetting(absl::string_view name);

// Adds the settings in `file` that `environment` lacks. A relative path in it
// starts at the file's own folder. It can set nothing but Agent Vault's names.
absl::Status AddEnvFile(const Path& file, Environment& environment);

// The same, for AGENT_VAULT_HOME/.env, which need not exist. The default home's
// file may name another home, whose own file is then read too.
absl::Status AddHomeEnvFile(Environment& environment);

// Makes the relative paths of certificates absolute, unless the working
// directory is in a Git repository. Settings::From refuses any that are left.
void ResolveCertificatePaths(Environment& environment);

// Takes "." and every other relative folder out of this process's PATH. Call it
// before any thread starts.
void DropRelativeFoldersFromPath();

}  // namespace agentvault

#endif  // LIB_CONFIG_ENV_FILES_H_
