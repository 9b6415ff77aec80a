#include "lib/git/diff.h"

#include <algorithm>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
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

DiffFile FileNamed(absl::string_view before, absl::string_view after) {
  DiffFile file{Unquote(before), Unquote(after), {}};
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
  return file;
}

struct Side {
  uint32_t number = 0;
  uint32_t left = 0;
};

bool ReadHunkHeader(absl::string_view line, Side& before, Side& after) {
  static const LazyRE2 kHunk = {R"(^@@ -(\d+),?(\d*) \+(\d+),?(\d*) @@)",
                                RE2::Latin1};
  std::string old_count;
  std::string new_count;
  if (!RE2::PartialMatch(re2::StringPiece(line.data(), line.size()), *kHunk,
                         &before.number, &old_count, &after.number,
                         &new_count)) {
    return false;
  }
  if (!absl::SimpleAtoi(old_count, &before.left)) before.left = 1;
  if (!absl::SimpleAtoi(new_count, &after.left)) after.left = 1;
  return true;
}

uint32_t Advance(Side& side) {
  side.left -= std::min(side.left, 1U);
  return side.number++;
}

}  // namespace

Diff::Diff(absl::string_view bytes) {
  const std::string text = DecodeTextFile(bytes);
  Side before;
  Side after;
  absl::string_view previous;
  bool is_link = false;
  for (absl::string_view line :
       absl::StrSplit(absl::StripSuffix(text, "\n"), '\n')) {
    absl::ConsumeSuffix(&line, "\r");
    // An editor may have trimmed the space of an empty line of context.
    const char mark = line.empty() ? ' ' : line[0];
    if (mark == '\\') continue;
    // The counts say where a hunk ends, so no content can pass for a header.
    if ((before.left > 0 || after.left > 0) && absl::StrContains("+- ", mark)) {
      files_.back().lines.push_back(
          {mark, mark == '+' ? 0 : Advance(before),
           mark == '-' ? 0 : Advance(after),
           std::string(line.substr(line.empty() ? 0 : 1))});
      continue;
    }
    before = after = {};
    if (absl::StartsWith(line, "diff ")) is_link = false;
    is_link |= absl::EndsWith(line, " 120000") && !absl::StartsWith(line, "@@");
    if (absl::StartsWith(previous, "--- ") && absl::StartsWith(line, "+++ ")) {
      files_.push_back(FileNamed(previous.substr(4), line.substr(4)));
      files_.back().is_link = std::exchange(is_link, false);
    } else if (!files_.empty()) {
      ReadHunkHeader(line, before, after);
    }
    previous = line;
  }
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
