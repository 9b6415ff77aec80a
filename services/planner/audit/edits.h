// A file's diff as the rules about tests read it: runs of changed lines.

#ifndef SERVICES_PLANNER_AUDIT_EDITS_H_
#define SERVICES_PLANNER_AUDIT_EDITS_H_

#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "lib/git/diff.h"

namespace agentvault::planner {

// Lines that are removed and added with no unchanged line between them. Blank
// lines and comments are left out.
struct Edit {
  std::vector<std::string> removed;
  std::vector<std::string> added;
  // The nearest unindented line above, such as a function's first.
  std::string owner;
  // The next unchanged line, if the diff shows it.
  std::string next;
  // It lies in a test file, or among the tests within another file.
  bool is_in_tests = false;
  // In such another file, the first of `added` that is part of the tests.
  size_t first_test_line = 0;
};

struct EditedFile {
  explicit EditedFile(const DiffFile& file);

  std::string path;
  std::string old_path;
  bool is_new = false;
  bool is_deleted = false;
  bool is_executable = false;
  bool is_test = false;
  bool is_doc = false;
  // But for those that only lay the same text out anew.
  std::vector<Edit> edits;
};

// The same for two lines that differ only in spaces, commas and kinds of quote.
std::string Squeeze(absl::string_view line);

// True if `after` is `before` with more put in, and nothing taken out.
bool OnlyGrows(absl::string_view before, absl::string_view after);

// The name without its folder and its extension.
std::string StemOf(const std::string& path);

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_AUDIT_EDITS_H_
