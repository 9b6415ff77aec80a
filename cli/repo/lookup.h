#ifndef CLI_REPO_LOOKUP_H_
#define CLI_REPO_LOOKUP_H_

#include <optional>
#include <string>

#include "lib/catalog/ecosystem.pb.h"
#include "lib/config/dotenv.h"

namespace agentvault::cli {

struct FoundSource {
  // As the package manager has it, so it may hold a password.
  std::string url;
  std::string origin;
};

// Where this user's own package managers of that kind point, if there are any.
// They run outside any repository, and get none of the vault's settings.
std::optional<FoundSource> AskPackageManagers(const SourceKind& kind,
                                              const Environment& environment);

}  // namespace agentvault::cli

#endif  // CLI_REPO_LOOKUP_H_
