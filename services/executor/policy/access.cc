#include "services/executor/policy/access.h"

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/catalog/chore_hash.h"
#include "lib/catalog/repo_name.h"
#include "lib/crypto/crypto.h"

namespace agentvault::executor {
namespace {

constexpr const char* kExec = "exec";

template <typename Names>
absl::Status CheckProfiles(const PolicyFile& policy, const Names& profiles,
                           const std::string& at) {
  for (const std::string& profile : profiles) {
    if (std::ranges::count(policy.egress(), profile,
                           &PolicyFile::EgressRule::profile) == 0) {
      return Invalid(at, ": no egress rule has the profile '", OneLine(profile),
                     "'");
    }
  }
  return absl::OkStatus();
}

// What one step fetches with a secret is there for all later ones.
bool UnlocksSecret(const PolicyFile& policy, const PolicyFile::Grant& grant) {
  return std::ranges::any_of(
      policy.secrets(), [&grant](const PolicyFile::Secret& secret) {
        return std::ranges::count(grant.any_step(), secret.profile()) > 0 ||
               std::ranges::any_of(
                   grant.steps(), [&](const PolicyFile::Grant::Step& step) {
                     return std::ranges::count(step.profiles(),
                                               secret.profile()) > 0;
                   });
      });
}

std::vector<std::string> PrivateData(const PolicyFile& policy,
                                     const PolicyFile::Grant& grant,
                                     const v1::CheckTaskRequest& task) {
  std::vector<std::string> data;
  if (!task.repo().empty() && !IsPublicRepo(policy, task.repo())) {
    data.emplace_back("the repository");
  }
  if (task.has_context()) data.emplace_back("the context");
  if (UnlocksSecret(policy, grant)) {
    data.emplace_back("what its secrets unlock");
  }
  return data;
}

}  // namespace

bool IsPublicRepo(const PolicyFile& policy, const std::string& repo) {
  return std::ranges::any_of(
      policy.public_repos(),
      [&repo](const std::string& pattern) { return IsRepo(pattern, repo); });
}

absl::Status CheckGrants(const PolicyFile& policy) {
  for (int i = 0; i < policy.grants_size(); ++i) {
    const PolicyFile::Grant& grant = policy.grants(i);
    const std::string at = absl::StrCat("grants[", i, "]");
    if (!IsName(grant.chore()) ||
        std::ranges::count(policy.grants(), grant.chore(),
                           &PolicyFile::Grant::chore) > 1) {
      return Invalid(at,
                     ".chore: expected a chore's name or \"exec\", and each "
                     "may have only one grant");
    }
    if (grant.chore() == kExec ? !grant.hash().empty() || !grant.steps().empty()
                               : !IsHashId(grant.hash())) {
      return Invalid(
          at,
          ".hash: a chore's grant needs the hash that `agent-vault chores` "
          "prints; a grant for exec has no hash and no steps");
    }
    RETURN_IF_ERROR(CheckProfiles(policy, grant.any_step(), at + ".any_step"));
    for (int j = 0; j < grant.steps_size(); ++j) {
      RETURN_IF_ERROR(
          CheckProfiles(policy, grant.steps(j).profiles(),
                        absl::StrCat(at, ".steps[", j, "].profiles")));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Access> AccessFor(const PolicyFile& policy,
                                 const v1::CheckTaskRequest& task,
                                 const v1::PlannedStep* standard) {
  const v1::Chore& chore = task.chore();
  const auto grant = std::ranges::find(policy.grants(),
                                       task.has_chore() ? chore.name() : kExec,
                                       &PolicyFile::Grant::chore);
  if (grant == policy.grants().end()) return Access();
  if (task.has_chore() && grant->hash() != ChoreHash(chore)) {
    return absl::PermissionDeniedError(
        absl::StrCat("The chore '", chore.name(),
                     "' changed after it was granted network access. Review "
                     "the change, then put this line in its [[grants]] entry "
                     "in policy.toml and restart the executor: hash = \"",
                     ChoreHash(chore), "\""));
  }

  std::set<std::string> profiles(grant->any_step().begin(),
                                 grant->any_step().end());
  for (const PolicyFile::Grant::Step& step : grant->steps()) {
    if (std::ranges::count(chore.steps(), step.title(),
                           &v1::PlannedStep::title) != 1) {
      return absl::PermissionDeniedError(absl::StrCat(
          "policy.toml grants network access to the step '",
          OneLine(step.title()), "', but the chore '", chore.name(),
          "' does not have exactly one step with that title"));
    }
    if (standard != nullptr && standard->title() == step.title()) {
      profiles.insert(step.profiles().begin(), step.profiles().end());
    }
  }
  Access access{.profiles = {profiles.begin(), profiles.end()}};

  const std::vector<std::string> private_data =
      PrivateData(policy, *grant, task);
  const bool untrusted = !task.repo().empty() || task.has_context();
  const bool is_fetch = standard != nullptr && standard->fetch();
  if (profiles.empty() || private_data.empty() || !untrusted || is_fetch) {
    return access;
  }
  access.trifecta_reason =
      std::string(absl::StripAsciiWhitespace(grant->accept_trifecta()));
  if (!access.trifecta_reason.empty()) return access;
  return Precondition(
      standard == nullptr ? "a step"
                          : "the step '" + OneLine(standard->title()) + "'",
      " of '", grant->chore(), "' would have private data (",
      absl::StrJoin(private_data, ", "),
      "), untrusted content (the text of the ",
      task.repo().empty() ? "context" : "repository",
      ") and network access (egress to ", absl::StrJoin(profiles, ", "),
      "). Remove one of the three: grant egress only to a step with `fetch = "
      "true`; list the repository in `public_repos`; or leave out the context, "
      "the repository or the secret. Or accept the risk by giving a reason as "
      "`accept_trifecta` in the grant");
}

absl::Status CheckEveryStep(const PolicyFile& policy,
                            const v1::CheckTaskRequest& task) {
  absl::Status status;
  for (const v1::PlannedStep& step : task.chore().steps()) {
    status.Update(AccessFor(policy, task, &step).status());
  }
  if (!task.chore().scripted()) {
    status.Update(AccessFor(policy, task, nullptr).status());
  }
  return status.ok() ? status : Precondition(status.message());
}

}  // namespace agentvault::executor
