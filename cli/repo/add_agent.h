#ifndef CLI_REPO_ADD_AGENT_H_
#define CLI_REPO_ADD_AGENT_H_

#include <string>

#include "cli/invocation.h"
#include "cli/repo/choices.h"

namespace agentvault::cli {

// `agent-vault agent add`. Only the sources and addresses of `choices` count.
Exit AddCodingAgent(const Invocation& invocation, const std::string& name,
                    const RepoChoices& choices, bool is_confirmed);

}  // namespace agentvault::cli

#endif  // CLI_REPO_ADD_AGENT_H_
