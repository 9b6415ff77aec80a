// What `repo add` asks the gateway for: its flags, over those of an earlier
// `repo add`, with the sources that no flag names.

#ifndef CLI_REPO_CHOICES_H_
#define CLI_REPO_CHOICES_H_

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agentvault/v1/repos.pb.h"
#include "cli/repo/lookup.h"
#include "cli/repo/survey.h"

namespace agentvault::cli {

using ListedRepo = v1::ListReposResponse::Entry;

// The flags, as they were typed. An empty value forgets the earlier one.
struct RepoChoices {
  // InvalidArgument, naming the flag. It repeats no URL.
  absl::Status Check() const;

  v1::RepoSettings SettingsOver(v1::RepoSettings earlier) const;

  std::optional<std::string> test = {};
  std::optional<std::string> setup = {};
  // "NAME=COMMAND".
  std::vector<std::string> checks = {};
  std::vector<std::string> packages = {};
  // "KIND=URL".
  std::vector<std::string> sources = {};
  std::vector<std::string> addresses = {};
};

struct ChosenSources {
  std::vector<v1::PackageSource> sources;
  // A sentence or two each.
  std::vector<std::string> warnings;
};

using SourceLookup =
    std::function<std::optional<FoundSource>(const SourceKind&)>;

// One for each kind that the plan needs or a flag names. The first of these
// counts: a flag, a setting, a package manager, the plan's default.
absl::StatusOr<ChosenSources> ChooseSources(const RepoChoices& choices,
                                            const ListedRepo& earlier,
                                            const v1::SetupPlan& plan,
                                            const SourceLookup& look_up,
                                            const Network& network = {});

}  // namespace agentvault::cli

#endif  // CLI_REPO_CHOICES_H_
