// Finds credentials by their shape, with the rules of credentials.toml. Every
// place where text leaves the vault uses these. `Masker` is for the secrets
// whose values the vault knows.

#ifndef LIB_CONFIG_CREDENTIALS_H_
#define LIB_CONFIG_CREDENTIALS_H_

#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "lib/base/json.h"

namespace agentvault {

inline constexpr const char* kCredentialMask = "[masked credential]";

struct FoundCredential {
  std::string name;          // Such as "GitHub token".
  absl::string_view secret;  // Within the text. A key has one for each line.
};

// In order, and none overlaps another.
std::vector<FoundCredential> FindCredentials(absl::string_view text);

// Puts kCredentialMask in the place of each. Lines keep their numbers, and JSON
// stays valid. Call it before cutting a text, since half a key has no shape.
std::string MaskCredentials(absl::string_view text);

// The same, for every string in `value`.
void MaskCredentialsIn(Json& value);

}  // namespace agentvault

#endif  // LIB_CONFIG_CREDENTIALS_H_
