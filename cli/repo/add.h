#ifndef CLI_REPO_ADD_H_
#define CLI_REPO_ADD_H_

#include <string>
#include <vector>

#include "cli/connection.h"
#include "cli/invocation.h"
#include "cli/repo/choices.h"

namespace agentvault::cli {

absl::StatusOr<std::vector<ListedRepo>> ListAllRepos(Connection& connection);

// All of `agent-vault repo add`. It calls only the gateway. If the set-up fails
// or is cancelled, the repository is left as it was before.
Exit AddRepository(const Invocation& invocation, const std::string& named,
                   const RepoChoices& choices, bool is_confirmed);

}  // namespace agentvault::cli

#endif  // CLI_REPO_ADD_H_
