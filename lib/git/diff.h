#ifndef LIB_GIT_DIFF_H_
#define LIB_GIT_DIFF_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace agentvault {

struct DiffLine {
  char mark;  // '+', '-' or ' '.
  // 0 on the side that lacks it.
  uint32_t old_number;
  uint32_t new_number;
  std::string text;
};

struct DiffFile {
  std::string old_path;
  std::string path;
  std::vector<DiffLine> lines;
  bool is_link = false;
};

// The hunks of a unified diff, however it was saved. It is for placing and
// showing lines: what is malformed is for the sandbox's own reader to name.
class Diff {
 public:
  explicit Diff(absl::string_view bytes);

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
