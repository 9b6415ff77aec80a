#include "services/gateway/gate/own_issues.h"

#include <algorithm>
#include <set>
#include <vector>

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "lib/base/regex.h"
#include "re2/re2.h"

namespace agentvault::gateway {
namespace {

// Writes each of the repository's own issues as "#N".
std::string Shorten(absl::string_view text, const std::string& repo) {
  static const LazyRE2 kInWords = {R"((?i)\bissues?\s+#?(\d))"};
  std::string shortened = absl::StrReplaceAll(
      text, {{repo + "/issues/", "#"}, {repo + "/-/issues/", "#"}});
  RE2::GlobalReplace(&shortened, *kInWords, R"(#\1)");
  return shortened;
}

}  // namespace

bool AreOwnIssues(const std::string& task, const std::string& repo,
                  absl::string_view references) {
  static const LazyRE2 kToFix = {
      R"((?i)\b(?:fix|close|resolve|implement)\w*:?\s+(#\d+(?:(?:[\s,]|and)+#\d+)*))"};
  static const LazyRE2 kIssue = {R"(\B(#\d+)\b)"};
  static const LazyRE2 kNegated = {
      R"((?i)(?:\bnot|n't|n’t|\bnever|\bwithout)\s+\w+\s+#\d+(?:(?:[\s,]|and|or)+#\d+)*)"};
  std::string words = Shorten(task, repo);
  RE2::GlobalReplace(&words, *kNegated, "");
  std::set<absl::string_view> own;
  for (const absl::string_view list : FindAll(*kToFix, words)) {
    for (const absl::string_view issue : FindAll(*kIssue, list))
      own.insert(issue);
  }
  if (own.empty()) {
    for (const absl::string_view issue : FindAll(*kIssue, words))
      own.insert(issue);
    if (own.size() != 1) return false;
  }
  const std::vector<std::string> named = absl::StrSplit(
      Shorten(references, repo), absl::ByAnyChar(" ,"), absl::SkipEmpty());
  return std::ranges::all_of(named, [&own](const std::string& word) {
    return word == "and" || own.contains(word);
  });
}

}  // namespace agentvault::gateway
