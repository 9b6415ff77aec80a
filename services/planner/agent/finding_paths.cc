#include "services/planner/agent/finding_paths.h"

#include <algorithm>
#include <array>
#include <functional>
#include <string>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "lib/base/files.h"
#include "lib/base/text.h"
#include "re2/re2.h"

namespace agentvault::planner {
namespace {

std::string FromRoot(const Path& path) {
  const std::string whole = (Path("/repo") / path).lexically_normal();
  return std::string(absl::StripPrefix(whole, "/repo/"));
}

// Takes off quotes, a scheme and a line's number, which the finding gains if it
// has none.
std::string Unwrap(v1::Finding& finding) {
  static const LazyRE2 kWrapped = {
      R"re(\s*([`'"]?)(?:file://)?(.+?)(?:(?::|#L)(\d{1,9})(?:[:-]L?\d+)?)?[`'"]?\s*)re"};
  std::string quote;
  std::string path;
  std::string line;
  if (!RE2::FullMatch(finding.path(), *kWrapped, &quote, &path, &line))
    return finding.path();
  if (finding.line() == 0 && !line.empty()) finding.set_line(std::stoul(line));
  if (std::string plain; quote == "\"" && absl::CUnescape(path, &plain))
    path = ToUtf8(plain);
  return FromRoot(absl::StrReplaceAll(path, {{"\\", "/"}}));
}

std::string FollowLink(const Diff& diff, const DiffFile& file) {
  if (!file.is_link || file.lines.empty()) return file.path;
  const auto target = std::ranges::find(
      diff.files(),
      FromRoot(Path(file.path).parent_path() / file.lines.back().text),
      &DiffFile::path);
  return target == diff.files().end() ? file.path : target->path;
}

const DiffFile* FindFile(const Diff& diff, const std::string& given,
                         const std::string& path, uint32_t line) {
  const auto shows_line = [&](const DiffFile& file) {
    return line == 0 ||
           std::ranges::count(file.lines, line, &DiffLine::new_number) > 0;
  };
  using Test = std::function<bool(const DiffFile&)>;
  // The surest first. One that fits two files decides nothing.
  const std::array<Test, 7> tests = {
      [&](const DiffFile& file) { return file.path == given; },
      [&](const DiffFile& file) { return file.path == path; },
      [&](const DiffFile& file) { return file.old_path == path; },
      [&](const DiffFile& file) {
        return path == "b/" + file.path || path == "repo/" + file.path ||
               path == "a/" + file.old_path || path == "a/" + file.path ||
               path == "/" + file.path;
      },
      [&](const DiffFile& file) {
        return absl::EqualsIgnoreCase(file.path, path);
      },
      [&](const DiffFile& file) {
        return path.starts_with('/') && path.ends_with("/" + file.path);
      },
      [&](const DiffFile& file) {
        return file.path.ends_with("/" + path) && shows_line(file);
      }};
  for (const Test& test : tests) {
    if (std::ranges::count_if(diff.files(), test) == 1)
      return &*std::ranges::find_if(diff.files(), test);
  }
  return nullptr;
}

}  // namespace

void SettlePath(const Diff* diff, v1::Finding& finding) {
  const std::string path = Unwrap(finding);
  const DiffFile* file =
      diff == nullptr ? nullptr
                      : FindFile(*diff, finding.path(), path, finding.line());
  if (file != nullptr) {
    finding.set_path(FollowLink(*diff, *file));
  } else if (!path.empty()) {
    finding.set_path(path);
  }
}

}  // namespace agentvault::planner
