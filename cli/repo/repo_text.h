// What `agent-vault repo` shows a person. What a repository wrote is escaped,
// and kept to its own line or indented.

#ifndef CLI_REPO_REPO_TEXT_H_
#define CLI_REPO_REPO_TEXT_H_

#include <string>
#include <vector>

#include "agentvault/v1/gateway.pb.h"
#include "cli/repo/choices.h"

namespace agentvault::cli {

// All that a person must see before they agree. `inspection` made the plan.
std::string DescribePlan(const v1::Task& inspection,
                         const v1::RepoSettings& settings,
                         const ChosenSources& chosen);

// The end of that: where its fetches may download from, and any warnings.
std::string DescribeSources(const ChosenSources& chosen);

// Why that task did not set the repository up, or "" if it did.
std::string WhySetupFailed(const v1::Task& task);

// The cause, the log's end, and any blocks.
std::string DescribeFailedSetup(const v1::Task& task);

// How each check went, any blocks, and what to try next.
std::string DescribeFinishedSetup(const v1::Task& task);

std::string DescribeRepos(const std::vector<ListedRepo>& repos);

}  // namespace agentvault::cli

#endif  // CLI_REPO_REPO_TEXT_H_
