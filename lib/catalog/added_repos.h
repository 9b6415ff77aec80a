// The repositories that `agent-vault repo add` has set up. Each is a pin.

#ifndef LIB_CATALOG_ADDED_REPOS_H_
#define LIB_CATALOG_ADDED_REPOS_H_

#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "agentvault/v1/executor.pb.h"
#include "agentvault/v1/repos.pb.h"

namespace agentvault {

inline constexpr absl::string_view kRepoPinPrefix = "repo/";

// The same for each spelling that needs no disk to tell: with or without
// "file://", a final "/", ".git" or "/.git".
absl::string_view CanonicalRepoName(absl::string_view repo);

// "repo/" and a hash, since a commit holds no free text.
std::string RepoPinName(absl::string_view repo);

// The name, hash and definition of its pin.
v1::AcceptPinRequest RepoPin(const v1::AddedRepo& added);

// Each is InvalidArgument, starting with the path of the field at fault.

// For what an operator may write. `at` is the path of `settings` itself.
absl::Status CheckRepoSettings(const v1::RepoSettings& settings,
                               const std::string& at);
absl::Status CheckAddedRepo(const v1::AddedRepo& added);

}  // namespace agentvault

#endif  // LIB_CATALOG_ADDED_REPOS_H_
