#include "lib/catalog/source_files.h"

#include <vector>

#include "absl/strings/match.h"
#include "lib/base/embedded.h"
#include "lib/base/status.h"
#include "lib/base/text.h"

namespace agentvault {

absl::StatusOr<SourceFiles> ReadFolder(const Path& home, const char* folder) {
  SourceFiles files;
  for (const auto& [name, text] : EmbeddedFiles()) {
    // chores/NAME/chore.toml, agents/NAME.toml, or tools/NAME.toml in a chore
    // or in sandbox/.
    const Path path = name;
    const Path named =
        path.filename() == "chore.toml" ? path.parent_path() : path;
    if (named.parent_path().filename() != folder) {
      continue;
    }
    if (!files.try_emplace(named.stem(), SourceFile{name, text}).second) {
      return Invalid(name, ": ", files[named.stem()].path,
                     " has the same name");
    }
  }
  if (home.empty()) return files;
  ASSIGN_OR_RETURN(const std::vector<Path> paths, ListDirectory(home / folder));
  for (const Path& path : paths) {
    const std::string name = path.stem();
    if (path.extension() != ".toml" || absl::StartsWith(name, ".")) continue;
    if (!IsName(name)) {
      return Invalid(OneLine(path.string()),
                     ": the file's name may have only lower-case letters, "
                     "digits, '_' and '-'");
    }
    ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
    files[name] = {path, text};
  }
  return files;
}

}  // namespace agentvault
