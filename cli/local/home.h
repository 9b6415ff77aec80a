// The files in the AGENT_VAULT_HOME directory.

#ifndef CLI_LOCAL_HOME_H_
#define CLI_LOCAL_HOME_H_

#include "absl/status/status.h"
#include "lib/access/bootstrap.h"
#include "lib/config/settings.h"

namespace agentvault::cli {

// Creates the keys, the ledger's first commits and the configuration files.
absl::Status CreateHome(const Settings& settings, const NewLog& log = {});

// Copies a file or a directory, if it exists. The copy is synced and private.
absl::Status CopyTree(const Path& from, const Path& to);

// Its SHA-256, in hex.
absl::StatusOr<std::string> HashFile(const Path& file);

// Where `restore` and `reopen` keep what they replace. They delete nothing.
Path NewArchivePath(const Path& home);

// Moves `home / name` to `archive / name`, if it exists.
absl::Status MoveToArchive(const Path& home, const Path& name,
                           const Path& archive);

}  // namespace agentvault::cli

#endif  // CLI_LOCAL_HOME_H_
