#include "services/planner/audit/test_patterns.h"

#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/base/embedded.h"
#include "toml++/toml.h"

namespace agentvault::planner {
namespace {

AnyOf ListIn(const toml::node& table, const char* key) {
  std::vector<std::string> patterns;
  if (const toml::array* list = (*table.as_table())[key].as_array()) {
    for (const toml::node& pattern : *list)
      patterns.push_back(pattern.ref<std::string>());
  }
  return AnyOf(patterns);
}

TestPatterns LoadTestPatterns() {
  const toml::table all =
      toml::parse(EmbeddedFiles().at("sandbox/test_patterns.toml"));
  const auto in = [&all](const char* table) {
    return
        [&all, table](const char* key) { return ListIn(all.at(table), key); };
  };
  const auto files = in("files");
  const auto lines = in("lines");
  const auto code = in("code");
  TestPatterns patterns = {
      .files = {files("tests"), files("docs"), files("dependencies"),
                files("builds"), files("sources"), files("scripts"),
                files("settings"), files("shadows")},
      .lines = {lines("comment"), lines("trivial"), lines("test"),
                lines("definition"), lines("decorator"), lines("assertion"),
                lines("inline_tests"), lines("skip"), lines("skip_all"),
                lines("only"), lines("bypass")},
      .code = {code("exits"), code("may_exit"), code("tampers"),
               code("detects_tests")},
      .mixed = {}};
  for (const toml::node& rule : *all.at("mixed").as_array()) {
    patterns.mixed.push_back({ListIn(rule, "file"), ListIn(rule, "added"),
                              ListIn(rule, "removed"), ListIn(rule, "changed"),
                              ListIn(rule, "except")});
  }
  return patterns;
}

}  // namespace

AnyOf::AnyOf(const std::vector<std::string>& patterns) {
  if (patterns.empty()) return;
  regex_ = std::make_unique<RE2>(
      absl::StrCat("(?:", absl::StrJoin(patterns, ")|(?:"), ")"));
  // RE2 has logged why. A rule that matched nothing would fail open.
  if (!regex_->ok()) std::abort();
}

bool AnyOf::Finds(absl::string_view text) const {
  return regex_ != nullptr &&
         RE2::PartialMatch(re2::StringPiece(text.data(), text.size()), *regex_);
}

std::string AnyOf::Capture(const std::string& text) const {
  if (regex_ == nullptr) return "";
  std::vector<re2::StringPiece> groups(regex_->NumberOfCapturingGroups() + 1);
  if (!regex_->Match(text, 0, text.size(), RE2::UNANCHORED, groups.data(),
                     static_cast<int>(groups.size()))) {
    return "";
  }
  for (size_t i = 1; i < groups.size(); ++i) {
    if (!groups[i].empty()) return {groups[i].data(), groups[i].size()};
  }
  return "";
}

const TestPatterns& TestPatterns::Shipped() {
  static const TestPatterns kPatterns = LoadTestPatterns();
  return kPatterns;
}

}  // namespace agentvault::planner
