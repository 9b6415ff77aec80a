// The services' one parser of unified diffs. It never fails: it skips text that
// is not part of a diff, as `git apply` does, and the review's own parser in
// the sandbox reports what is malformed.

#ifndef LIB_GIT_DIFF_H_
#define LIB_GIT_DIFF_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace agentvault {

struct DiffLine {
  char mark;  // '+', '-' or ' '.
  // 0 on the side that lacks it.
  uint32_t old_number;
  uint32_t new_number;
  // Without its line end.
  std::string text;
};

struct DiffHunk {
  // As in "@@ -START,COUNT +START,COUNT @@".
  struct Range {
    uint32_t start = 0;
    uint32_t count = 0;
  };
  Range before;
  Range after;
  // The exact bytes that follow that line.
  std::string body;
  // What Git puts after the second "@@", such as a function's first line.
  std::string heading = {};
};

struct DiffFile {
  // The two are the same for a file that is added or deleted.
  std::string old_path;
  std::string path;
  // The exact bytes before the first hunk, with any binary data.
  std::string header;
  std::vector<DiffHunk> hunks;
  // Those of all its hunks.
  std::vector<DiffLine> lines;
  // On either side.
  bool is_link = false;
  bool is_submodule = false;
  // What follows the line "GIT binary patch".
  std::optional<std::string> binary;
};

// Every file of a patch, even one with no hunks, such as a pure rename.
std::vector<DiffFile> ParseDiff(absl::string_view patch);

// A diff that a user saved, in any encoding, for placing and showing lines.
class Diff {
 public:
  explicit Diff(absl::string_view bytes);

  // Those that have hunks.
  const std::vector<DiffFile>& files() const { return files_; }

  struct Place {
    const DiffFile* file = nullptr;
    const DiffLine* line = nullptr;
  };
  // Both are null unless a hunk shows that line of the new file.
  Place Find(const std::string& path, uint32_t line) const;

 private:
  std::vector<DiffFile> files_;
};

}  // namespace agentvault

#endif  // LIB_GIT_DIFF_H_
