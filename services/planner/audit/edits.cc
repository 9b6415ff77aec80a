#include "services/planner/audit/edits.h"

#include <filesystem>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "lib/base/text.h"
#include "services/planner/audit/test_patterns.h"

namespace agentvault::planner {
namespace {

bool IsUnindented(const std::string& line) {
  return !line.empty() && !absl::ascii_isspace(line[0]);
}

class HunkReader {
 public:
  HunkReader(const DiffHunk& hunk, EditedFile& file)
      : file_(file),
        is_data_(file.is_test && !patterns_.files.sources.FindsPath(file.path)),
        owner_(ToUtf8(hunk.heading)),
        is_in_tests_(file.is_test ||
                     patterns_.lines.inline_tests.Finds(owner_)) {
    for (const absl::string_view line : absl::StrSplit(hunk.body, '\n')) {
      if (!line.empty() && line[0] != '\\') {
        Read(line[0],
             ToUtf8(absl::StripTrailingAsciiWhitespace(line.substr(1))));
      }
    }
    EndEdit("");
  }

 private:
  void Read(char mark, std::string text) {
    if (mark == ' ') EndEdit(text);
    // A build tag has a comment's form.
    if (text.empty() || (!is_data_ && patterns_.lines.comment.Finds(text) &&
                         !patterns_.lines.skip_all.Finds(text))) {
      return;
    }
    is_in_tests_ |= patterns_.lines.inline_tests.Finds(text);
    if (mark == ' ') {
      if (IsUnindented(text)) owner_ = std::move(text);
      return;
    }
    edit_.is_in_tests = is_in_tests_;
    if (mark == '+' && !is_in_tests_) ++edit_.first_test_line;
    (mark == '+' ? edit_.added : edit_.removed).push_back(std::move(text));
  }

  void EndEdit(const std::string& next) {
    Edit edit = std::exchange(edit_, {});
    if (Squeeze(absl::StrJoin(edit.removed, "")) ==
        Squeeze(absl::StrJoin(edit.added, ""))) {
      return;
    }
    edit.owner = owner_;
    edit.next = next;
    for (const std::string& line : edit.added) {
      if (IsUnindented(line)) owner_ = line;
    }
    file_.edits.push_back(std::move(edit));
  }

  const TestPatterns& patterns_ = TestPatterns::Shipped();
  EditedFile& file_;
  const bool is_data_;
  std::string owner_;
  bool is_in_tests_;
  Edit edit_;
};

}  // namespace

EditedFile::EditedFile(const DiffFile& file)
    : path(file.path),
      old_path(file.old_path),
      is_new(absl::StrContains(file.header, "\nnew file mode ")),
      is_deleted(absl::StrContains(file.header, "\ndeleted file mode ")),
      is_executable(absl::StrContains(file.header, " 100755")),
      is_test(TestPatterns::Shipped().files.tests.FindsPath(path)),
      is_doc(!is_test && TestPatterns::Shipped().files.docs.FindsPath(path) &&
             !TestPatterns::Shipped().files.sources.FindsPath(path)) {
  for (const DiffHunk& hunk : file.hunks) HunkReader(hunk, *this);
}

std::string Squeeze(absl::string_view line) {
  std::string squeezed;
  for (const char c : line) {
    if (!absl::ascii_isspace(c) && c != ',') squeezed += c == '\'' ? '"' : c;
  }
  return squeezed;
}

bool OnlyGrows(absl::string_view before, absl::string_view after) {
  const std::string wanted = Squeeze(before);
  size_t found = 0;
  for (const char c : Squeeze(after)) {
    if (found < wanted.size() && wanted[found] == c) ++found;
  }
  return found == wanted.size();
}

std::string StemOf(const std::string& path) {
  return std::filesystem::path(path).stem();
}

}  // namespace agentvault::planner
