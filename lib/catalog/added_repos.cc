#include "lib/catalog/added_repos.h"

#include "lib/catalog/repo_name.h"
#include "lib/crypto/crypto.h"

namespace agentvault {

std::string RepoPinName(absl::string_view repo) {
  const std::string hash = HashId({BareRepoName(repo)});
  return "repo/" + hash.substr(hash.find(':') + 1);
}

}  // namespace agentvault
