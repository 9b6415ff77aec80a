#include "lib/markdown/defuse.h"

#include <string>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/base/text.h"
#include "lib/markdown/code.h"
#include "lib/report/report_text.h"

namespace agentvault {
namespace {

using Cases = std::vector<std::pair<std::string, std::string>>;

TEST(Defuse, StopsProseFromActingInWaysThatShow) {
  const Cases cases = {
      {"@a, _@b_ (@org/team).", "`@a`, _`@b`_ (`@org/team`)."},
      {"\\@a", "`\\@a`"},
      {"@scope/a@1.2", "`@scope/a@1.2`"},
      {"See <https://a.invalid/b>.", "See https://a.invalid/b."},
      {"Fixes          #1", "Fixes          (see #1)"},
      {"https://a.invalid/@b", "https://a.invalid/%40b"},
      {"&#64;a &commat;b", "\\&#64;a \\&commat;b"},
      {"/merge\n\r/cl\rose\n  /label ~a", "\\/merge\n\\/close\n  \\/label ~a"},
      {"![a](u) <img src=u> \\\\<b>", "!\\[a](u) \\<img src=u> \\\\\\<b>"},
      {"<!-- x --> <!channel>", "< !-- x --> < !channel>"},
      {"Closes: #1, #2 and a/b#3.", "Closes: (see #1, #2 and a/b#3)."},
      {"**Resolved** https://a.invalid/b/issues/3",
       "**Resolved** (see https://a.invalid/b/issues/3)"},
      {"[skip ci]\nCo-authored-by: x", "(skip ci)\n(Co-authored-by): x"},
      {"a\u200bb\x1b", "a\\u{200b}b\\x1b"},
      {"ghp_" + std::string(36, 'k'), "[masked credential]"},
  };
  for (const auto& [text, defused] : cases) {
    EXPECT_EQ(Defuse(text), defused);
    EXPECT_EQ(Defuse(defused), defused);
  }
}

TEST(Defuse, LeavesCodeAndOrdinaryTextAlone) {
  for (const char* text : {
           "Mail a@b.invalid if a < b && c! Fixed in 2.0; see #4, [it](u).",
           "/repo/app.py has a family: 👨‍👩‍👧",
           "Use `Vec<String>`, ``a`@b`` or `![x](&amp;)`.",
           "```suggestion\n@cache\n<b>Fixes #1</b> [skip ci]\n\n@b\n```",
           "1. Do this:\n\n   ~~~py\n   @cache\n   ~~~",
           "> ```\n> @cache\n> ```",
           "Like so:\n\n    @cache\n",
       }) {
    EXPECT_EQ(Defuse(text), text);
  }
}

TEST(Defuse, IsNotFooledByWhatOnlyLooksLikeCode) {
  const Cases cases = {
      {"\\`@a\\`", "\\``@a`\\`"},
      {"` @a", "` @ a"},
      {"`x`@a", "`x`@ a"},
      {"`a\n\n@b\n\n`", "`a\n\n`@b`\n\n`"},
      {"|a|b|\n|-|-|\n|`x|@a`|", "|a|b|\n|-|-|\n|`x|@ a`|"},
      {"- ```\n@a", "- ```\n`@a`"},
      {"a[^1]\n\n[^1]: b\n\n    @c", "a\\[^1]\n\n\\[^1]: b\n\n    @c"},
      {"<1`@b.invalid> @c `", "\\<1`@b.invalid> @c `"},
      {"<div>\n```\n@a\n```", "\\<div>\n```\n@a\n```"},
      {"`\uE0000\uE000` @a", "`\uE0000\uE000` `@a`"},
  };
  for (const auto& [text, defused] : cases) EXPECT_EQ(Defuse(text), defused);
}

TEST(Defuse, ClosesAFenceThatWouldTakeInWhatFollows) {
  EXPECT_EQ(Defuse("a\n~~~~\n@b"), "a\n~~~~\n@b\n~~~~");
}

TEST(Defuse, IndentsAQuickActionInCodeForGitLabAlone) {
  const Cases cases = {
      {"```\n/merge\n  b\n```\nand `a\n/close now`",
       " ```\n /merge\n   b\n ```\nand `a\n /close now`"},
      {"~~~\n/close\n   ~~~\n\n~~~\n@a\n~~~",
       " ~~~\n /close\n   ~~~\n\n~~~\n@a\n~~~"},
  };
  for (const auto& [text, indented] : cases) {
    EXPECT_EQ(Defuse(text), text);
    EXPECT_EQ(Defuse(text, {.is_for_gitlab = true}), indented);
    EXPECT_EQ(FindCode(indented).pieces, FindCode(text).pieces);
  }
}

TEST(Defuse, ATitleKeepsItsBrackets) {
  EXPECT_EQ(Defuse("Use Vec<T> [skip ci]", {.is_title = true}),
            "Use Vec<T> (skip ci)");
}

TEST(Defuse, PlainTextHasNoLinksOrEmphasis) {
  EXPECT_EQ(Defuse("**ok** [a](u) `*[b]`", {.is_plain = true}),
            "\\*\\*ok\\*\\* \\[a](u) `*[b]`");
}

TEST(OneLine, KeepsAJoinerOnlyBetweenCharactersThatAreNotAscii) {
  const Cases cases = {
      {"می\u200cخواهم 👩\u200d💻", "می\u200cخواهم 👩\u200d💻"},
      {"a\u200dé\u200cb", "a\\u{200d}é\\u{200c}b"},
      {"\u200dé\u200d", "\\u{200d}é\\u{200d}"},
      {"é\u200d\u200cé\u200bé", "é\\u{200d}\\u{200c}é\\u{200b}é"},
  };
  for (const auto& [text, shown] : cases) EXPECT_EQ(OneLine(text), shown);
}

TEST(DescribeReport, AltersNeitherCodeNorJoiners) {
  const std::string title = "Use `Vec<String>` and `@cache`: می\u200cخواهم";
  v1::Report report;
  report.add_queue()->mutable_proposal()->set_title(title);
  for (const auto style : {ReportStyle::kTerminal, ReportStyle::kMarkdown})
    EXPECT_THAT(DescribeReport(report, style), ::testing::HasSubstr(title));
}

TEST(CodeThatActsInACommit, IsWhatDefuseLeaves) {
  EXPECT_THAT(CodeThatActsInACommit("Fixes #1 `fixes #2` `[skip ci]` `@a`"),
              ::testing::ElementsAre("closes #2", "[skip ci]"));
}

TEST(CutOutsideCode, LeavesNoHalfOfABlockOrOfACharacter) {
  EXPECT_EQ(CutOutsideCode("Try:\n```\none\ntwo\n```", 14), "Try:\n");
  EXPECT_EQ(CutOutsideCode("ééé", 3), "é");
}

}  // namespace
}  // namespace agentvault
