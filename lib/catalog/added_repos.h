// The repositories that `agent-vault repo add` has set up. Each is a pin.

#ifndef LIB_CATALOG_ADDED_REPOS_H_
#define LIB_CATALOG_ADDED_REPOS_H_

#include <string>

#include "absl/strings/string_view.h"

namespace agentvault {

// "repo/" and a hash, since a commit holds no free text.
std::string RepoPinName(absl::string_view repo);

}  // namespace agentvault

#endif  // LIB_CATALOG_ADDED_REPOS_H_
