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

// In doubt it is none, since a person can close an issue that was left open.
std::set<std::string> IssuesToFix(std::string words) {
  static const LazyRE2 kIssue = {R"(\B(#\d+)\b)"};
  static const LazyRE2 kStaysOpen = {
      R"((?i)(?:not|n't|n’t|never|without) clos\w+ (?:it|the issue)\b)"
      R"(|(?:leave|keep) (?:it|the issue|#\d+) open)"};
  static const LazyRE2 kNotAsked = {
      R"((?i)(?:\bnot|n't|n’t|\bnever|\bwithout|\bno need|\b(?:how|whether|ways?) to))"
      R"((?: try| attempt)?(?: to)?\s+\w+(?: (?:or|and) \w+)?)"};
  // A verb where an order can start, what is to be fixed, and the issues.
  static const std::string kOrder =
      R"((?im)(?:^|[.,;:!?(*-]|\b(?:please|and|then|also|to|you|but))\s*)"
      R"((?:fix|mend|repair|correct|solve|resolve|close|implement|address)(?:e?s)?:?\s+)";
  static const RE2 kToFix(
      kOrder + R"(((?:(?:[^\s#,;]*[^\s#,;.] +){0,12}?(?:(?:in|from) +|\())?)"
               R"((?:(?:the|bug|ticket|github|gitlab|gitea) +)*)"
               R"(#\d+(?:(?:[\s,]|and)+#\d+)*))");
  static const LazyRE2 kOnlyMentions = {
      R"((?i)\b(?:about|added|and|as|but|caused|for|introduced|like|part|related|similar|unlike)\b[^#]*(?:\b(?:in|from) |\())"};
  static const RE2 kFixIt(kOrder + R"((?:it|this)\s*(?:$|[.,!]))");
  static const LazyRE2 kBare = {R"((?i)\s*(?:see |the \w+ in )?#\d+[.\s]*)"};

  if (RE2::PartialMatch(words, *kStaysOpen)) return {};
  const std::vector<absl::string_view> named = FindAll(*kIssue, words);
  std::set<std::string> issues(named.begin(), named.end());
  RE2::GlobalReplace(&words, *kNotAsked, " not");
  if (issues.size() == 1 &&
      (RE2::FullMatch(words, *kBare) || RE2::PartialMatch(words, kFixIt)))
    return issues;
  issues.clear();
  for (const absl::string_view object : FindAll(kToFix, words)) {
    if (RE2::PartialMatch(std::string(object), *kOnlyMentions)) continue;
    for (const absl::string_view issue : FindAll(*kIssue, object))
      issues.emplace(issue);
  }
  return issues;
}

}  // namespace

bool AreOwnIssues(const std::string& task, const std::string& repo,
                  absl::string_view references) {
  const std::set<std::string> own = IssuesToFix(Shorten(task, repo));
  const std::vector<std::string> named = absl::StrSplit(
      Shorten(references, repo), absl::ByAnyChar(" ,"), absl::SkipEmpty());
  return std::ranges::all_of(named, [&own](const std::string& word) {
    return word == "and" || own.contains(word);
  });
}

}  // namespace agentvault::gateway
