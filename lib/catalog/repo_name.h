#ifndef LIB_CATALOG_REPO_NAME_H_
#define LIB_CATALOG_REPO_NAME_H_

#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "lib/base/text.h"

namespace agentvault {

// Without what people add or leave out: "file://", a final "/" and ".git".
inline absl::string_view BareRepoName(absl::string_view repo) {
  return absl::StripSuffix(
      absl::StripSuffix(absl::StripPrefix(repo, "file://"), "/"), ".git");
}

// True if an operator's pattern, in which `*` matches anything, names `repo`.
inline bool IsRepo(absl::string_view pattern, absl::string_view repo) {
  return !repo.empty() &&
         MatchesPattern(BareRepoName(pattern), BareRepoName(repo));
}

}  // namespace agentvault

#endif  // LIB_CATALOG_REPO_NAME_H_
