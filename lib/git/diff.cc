#include "lib/git/diff.h"

#include <algorithm>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "lib/base/text.h"
#include "lib/config/text_file.h"
#include "re2/re2.h"

namespace agentvault {
namespace {

constexpr absl::string_view kNoFile = "/dev/null";

// Undoes Git's quoting, or drops the date that `diff -u` adds.
std::string Unquote(absl::string_view name) {
  name = name.substr(0, name.find('\t'));
  std::string plain;
  if (name.size() >= 2 && name.front() == '"' && name.back() == '"' &&
      absl::CUnescape(name.substr(1, name.size() - 2), &plain)) {
    return ToUtf8(plain);
  }
  return ToUtf8(name);
}

void SetPaths(absl::string_view before, absl::string_view after,
              DiffFile& file) {
  file.old_path = Unquote(before);
  file.path = Unquote(after);
  // With --no-prefix, "b/" would be a real directory, and on both sides.
  const bool prefixed = file.old_path.substr(0, 2) != file.path.substr(0, 2);
  for (std::string* path : {&file.old_path, &file.path}) {
    if (prefixed && path->size() > 2 && (*path)[1] == '/' &&
        absl::StrContains("abciow", (*path)[0])) {
      path->erase(0, 2);
    }
  }
  if (file.path == kNoFile) file.path = file.old_path;
  if (file.old_path == kNoFile) file.old_path = file.path;
}

std::optional<DiffHunk> ReadHunkHeader(absl::string_view line) {
  static const LazyRE2 kHunk = {R"(^@@ -(\d+),?(\d*) \+(\d+),?(\d*) @@)",
                                RE2::Latin1};
  DiffHunk hunk;
  std::string old_count;
  std::string new_count;
  if (!RE2::PartialMatch(re2::StringPiece(line.data(), line.size()), *kHunk,
                         &hunk.before.start, &old_count, &hunk.after.start,
                         &new_count)) {
    return std::nullopt;
  }
  if (!absl::SimpleAtoi(old_count, &hunk.before.count)) hunk.before.count = 1;
  if (!absl::SimpleAtoi(new_count, &hunk.after.count)) hunk.after.count = 1;
  hunk.heading = std::string(absl::ClippedSubstr(line, line.find(" @@") + 4));
  return hunk;
}

// One of Git's lines between "diff --git" and the first hunk.
void ReadGitHeader(absl::string_view line, DiffFile& file) {
  if (absl::ConsumePrefix(&line, "rename from ") ||
      absl::ConsumePrefix(&line, "copy from ")) {
    file.old_path = Unquote(line);
  } else if (absl::ConsumePrefix(&line, "rename to ") ||
             absl::ConsumePrefix(&line, "copy to ")) {
    file.path = Unquote(line);
  } else if (line == "GIT binary patch") {
    file.binary.emplace();
  } else if (!absl::StartsWith(line, "--- ")) {
    file.is_link |= absl::EndsWith(line, " 120000");
    file.is_submodule |= absl::EndsWith(line, " 160000");
  }
}

uint32_t TakeLine(DiffHunk::Range& left) {
  left.count -= std::min(left.count, 1U);
  return left.start++;
}

class DiffParser {
 public:
  void Read(absl::string_view raw) {
    const absl::string_view line = absl::StripSuffix(raw, "\r");
    if (!ReadInHunk(line, raw)) ReadOutsideHunk(line, raw);
  }
  std::vector<DiffFile> TakeFiles() && { return std::move(files_); }

 private:
  // The counts say where a hunk ends, so no content can pass for a header.
  bool ReadInHunk(absl::string_view line, absl::string_view raw) {
    if (files_.empty() || files_.back().hunks.empty()) return false;
    // An editor may have trimmed the space of an empty line of context.
    const char mark = line.empty() ? ' ' : line[0];
    if (mark != '\\') {
      if ((before_.count == 0 && after_.count == 0) ||
          !absl::StrContains("+- ", mark)) {
        return false;
      }
      files_.back().lines.push_back(
          {mark, mark == '+' ? 0 : TakeLine(before_),
           mark == '-' ? 0 : TakeLine(after_),
           std::string(absl::ClippedSubstr(line, 1))});
    }
    absl::StrAppend(&files_.back().hunks.back().body, raw, "\n");
    return true;
  }

  void ReadOutsideHunk(absl::string_view line, absl::string_view raw) {
    before_ = after_ = {};
    const absl::string_view previous = std::exchange(previous_, line);
    if (absl::string_view names = line;
        absl::ConsumePrefix(&names, "diff --git ")) {
      // The two names are the same length, unless a later line gives them.
      const size_t half = names.size() / 2;
      SetPaths(names.substr(0, half), absl::ClippedSubstr(names, half + 1),
               files_.emplace_back());
      in_git_header_ = true;
    } else if (absl::StartsWith(previous, "--- ") &&
               absl::StartsWith(line, "+++ ")) {
      if (!std::exchange(in_git_header_, false) || files_.back().binary)
        files_.emplace_back().header = absl::StrCat(previous, "\n");
      SetPaths(previous.substr(4), line.substr(4), files_.back());
    } else if (files_.empty()) {
      return;
    } else if (std::optional<DiffHunk> hunk = ReadHunkHeader(line)) {
      before_ = hunk->before;
      after_ = hunk->after;
      in_git_header_ = false;
      files_.back().hunks.push_back(*std::move(hunk));
    } else if (std::optional<std::string>& binary = files_.back().binary) {
      absl::StrAppend(&*binary, line, "\n");
    } else if (in_git_header_) {
      ReadGitHeader(line, files_.back());
    }
    if (files_.back().hunks.empty())
      absl::StrAppend(&files_.back().header, raw, "\n");
  }

  std::vector<DiffFile> files_;
  // What is left of the current hunk.
  DiffHunk::Range before_;
  DiffHunk::Range after_;
  absl::string_view previous_;
  bool in_git_header_ = false;
};

}  // namespace

std::vector<DiffFile> ParseDiff(absl::string_view patch) {
  DiffParser parser;
  for (const absl::string_view line :
       absl::StrSplit(absl::StripSuffix(patch, "\n"), '\n')) {
    parser.Read(line);
  }
  return std::move(parser).TakeFiles();
}

Diff::Diff(absl::string_view bytes) : files_(ParseDiff(DecodeTextFile(bytes))) {
  std::erase_if(files_,
                [](const DiffFile& file) { return file.hunks.empty(); });
}

Diff::Place Diff::Find(const std::string& path, uint32_t line) const {
  for (const DiffFile& file : files_) {
    if (file.path != path || line == 0) continue;
    const auto found =
        std::ranges::find(file.lines, line, &DiffLine::new_number);
    if (found != file.lines.end()) return {&file, &*found};
  }
  return {};
}

}  // namespace agentvault
