// Finds the code in Markdown with GitHub's own parser, so that a forge agrees
// with us on where code ends and prose begins.

#ifndef LIB_MARKDOWN_CODE_H_
#define LIB_MARKDOWN_CODE_H_

#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace agentvault {

// A fenced block that is in no list or quotation.
struct Fence {
  // From 0, with the lines of its marks.
  size_t first_line;
  size_t last_line;
  bool is_indented;
  // The mark that would close it, if the text ends first.
  std::string missing_mark;
};

struct Code {
  // The content of each code span and code block.
  std::vector<std::string> pieces;
  std::vector<Fence> fences;
};

Code FindCode(absl::string_view markdown);

// Whether each of `parts` would be in code, if they were all plain words. They
// lie within `markdown`, in order, and none overlaps another.
std::vector<bool> AreInCode(absl::string_view markdown,
                            const std::vector<absl::string_view>& parts);

// A code span, or a fenced block with no final newline, that `text` cannot end.
// A span's text must be one line.
std::string CodeSpan(absl::string_view text);
std::string CodeBlock(absl::string_view language, absl::string_view text);

// So that what follows it is not taken for code.
std::string CloseFence(absl::string_view markdown);

// At most `max_bytes` from its start. It ends with a line where it can, and
// never within a fenced block, since half a suggestion could be applied.
absl::string_view CutOutsideCode(absl::string_view markdown, size_t max_bytes);

}  // namespace agentvault

#endif  // LIB_MARKDOWN_CODE_H_
