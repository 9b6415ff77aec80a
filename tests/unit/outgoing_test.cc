#include "services/gateway/gate/outgoing.h"

#include <string>

#include "absl/strings/str_replace.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/base/defuse.h"
#include "lib/base/text.h"
#include "lib/git/diff.h"
#include "services/gateway/gate/precedents.h"
#include "tests/support/must.h"

namespace agentvault::gateway {
namespace {

using ::testing::EndsWith;
using ::testing::HasSubstr;

// With "|" for each zero-width space.
std::string Defused(const std::string& text) {
  return absl::StrReplaceAll(Defuse(text), {{"\u200b", "|"}});
}

TEST(Defuse, StopsWhatWouldAct) {
  EXPECT_EQ(Defused("@a, _@b_ (@org/team) @@c"),
            "@|a, _@|b_ (@|org/team) @|@|c");
  EXPECT_EQ(Defused("&#64;a &commat;b"), "&|#64;a &|commat;b");
  EXPECT_EQ(Defused("/merge\n\r/cl\rose\n  /label"),
            "\\/merge\n\\/close\n  \\/label");
  EXPECT_EQ(Defused("![a](u) <img src=u> <!-- x -->"),
            "!|[a](u) <|img src=u> <|!-- x -->");
  EXPECT_EQ(
      Defused("Closes: #1, fixes a/b#2, resolved https://a.invalid/issues/3"),
      "C|loses: #1, f|ixes a/b#2, r|esolved https://a.invalid/issues/3");
  EXPECT_EQ(Defused("[skip ci] [CI SKIP]\nCo-authored-by: x"),
            "[|skip ci] [|CI SKIP]\nC|o-authored-by: x");
  EXPECT_THAT(Defused("a\xe2\x80\xae"
                      "b\xe2\x80\xac"),
              ::testing::Not(HasSubstr("\xe2")));
}

TEST(Defuse, LeavesOrdinaryTextAlone) {
  const std::string text =
      "Mail a@b.invalid if a < b && c! Fixed in 2.0; see a/b and [this](u).";
  EXPECT_EQ(Defuse(text), text);
}

constexpr const char* kRename =
    "diff --git a/a.c \"b/b \\303\\251.c\"\r\n--- a/a.c\r\n+++ \"b/b "
    "\\303\\251.c\"\t\r\n"
    "@@ -48,3 +49,3 @@ int main()\r\n kept\r\n--- a/fake\r\n+++ b/fake\r\n\r\n";

TEST(Diff, PlacesLinesUnderTheNewPath) {
  const Diff diff(kRename);
  ASSERT_EQ(diff.files().size(), 1);
  EXPECT_EQ(diff.files()[0].old_path, "a.c");
  EXPECT_EQ(diff.Find("b é.c", 49).line->old_number, 48);
  EXPECT_EQ(diff.Find("b é.c", 50).line->text, "++ b/fake");
  EXPECT_EQ(diff.Find("b é.c", 51).line->old_number, 50);
  EXPECT_EQ(diff.Find("b é.c", 1).line, nullptr);
  EXPECT_EQ(diff.Find("a.c", 49).line, nullptr);
}

TEST(Compose, FitsEveryForgeAndKeepsItsLastLines) {
  Letter letter{.task_id = "id",
                .receipt_hash = "hash",
                .diff = kRename,
                .marker = "<!-- key -->"};
  for (int i = 0; i < 500; ++i) {
    v1::Finding& finding = *letter.proposal.add_findings();
    finding.set_path("b é.c");
    finding.set_line(i == 0 ? 1 : 50);
    for (int j = 0; j < 2000; ++j) finding.mutable_message()->append("@é");
  }
  const v1::Outgoing outgoing = testing::Must(Compose(letter, {}));
  EXPECT_EQ(outgoing.comments_size(), 50);
  EXPECT_LT(outgoing.body().size(), 65536);
  EXPECT_TRUE(IsUtf8(outgoing.body()) && IsUtf8(outgoing.comments(0).body()));
  EXPECT_THAT(outgoing.body(), HasSubstr("`b é.c:1`"));
  EXPECT_THAT(
      outgoing.body(),
      EndsWith(
          "<!-- key -->\n\nAgent-Vault-Task: id\nAgent-Vault-Receipt: hash"));
}

TEST(KeyInTitle, ReadsOtherBotsTitles) {
  EXPECT_EQ(KeyInTitle("build(deps): Bump Django from 4.2.1 to 4.2.17 in /api"),
            "django@4.2.17");
  EXPECT_EQ(KeyInTitle("chore(deps): update dependency @types/node to v20.1.0"),
            "@types/node@20.1.0");
  EXPECT_EQ(KeyInTitle("Update the docs to match"), "");
}

}  // namespace
}  // namespace agentvault::gateway
