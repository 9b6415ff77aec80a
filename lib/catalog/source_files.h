#ifndef LIB_CATALOG_SOURCE_FILES_H_
#define LIB_CATALOG_SOURCE_FILES_H_

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "lib/base/files.h"

namespace agentvault {

struct SourceFile {
  std::string path;
  std::string text;
};
using SourceFiles = std::map<std::string, SourceFile>;

// The TOML files of "chores", "tools" or "agents", by name: those that ship,
// and then any in that folder of `home`, which replace them.
absl::StatusOr<SourceFiles> ReadFolder(const Path& home, const char* folder);

}  // namespace agentvault

#endif  // LIB_CATALOG_SOURCE_FILES_H_
