#ifndef TESTS_SUPPORT_VECTORS_H_
#define TESTS_SUPPORT_VECTORS_H_

#include <cstdlib>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "lib/base/files.h"
#include "tests/support/must.h"

namespace agentvault::testing {

// The directory of public conformance data, which is not part of the project.
// Empty if it is absent.
inline Path Vectors() {
  const char* chosen = std::getenv("AGENT_VAULT_TEST_VECTORS");
  const Path directory =
      chosen != nullptr ? Path(chosen)
                        : Path(AGENT_VAULT_SOURCE_DIR) / "../shared/vectors";
  return Exists(directory) ? directory : Path();
}

inline std::string ReadVector(const Path& name) {
  return Must(ReadFile(Vectors() / name, size_t{64} << 20));
}

inline std::vector<std::string> ReadVectorLines(const Path& name) {
  return absl::StrSplit(ReadVector(name), '\n', absl::SkipEmpty());
}

}  // namespace agentvault::testing

#endif  // TESTS_SUPPORT_VECTORS_H_
