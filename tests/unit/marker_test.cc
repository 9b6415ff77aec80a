#include "services/gateway/forge/marker.h"

#include <string>
#include <vector>

#include "absl/strings/str_replace.h"
#include "gtest/gtest.h"

namespace agentvault::gateway {
namespace {

std::string Ending(const std::string& commit) {
  return "\n\n<!-- agent-vault review 7 " + commit +
         " -->\n\nAgent-Vault-Task: t\nAgent-Vault-Receipt: sha256:" +
         commit.substr(0, 2);
}

std::string Read(const std::string& body) {
  const SignOff end = SignOff::Of(body).value_or(SignOff());
  return end.marker + end.receipt_hash;
}

TEST(SignOff, IsReadFromTheVeryEndAlone) {
  EXPECT_EQ(Read("```" + Ending("bb") + "\n```" + Ending("aa partial")),
            "<!-- agent-vault review 7 aa partial -->sha256:aa");
  EXPECT_EQ(Read("```" + Ending("bb") + "\n```"), "");
  EXPECT_EQ(Read("`<!-- agent-vault review 7 bb -->`"), "");
  EXPECT_EQ(Read(absl::StrReplaceAll(Ending("bb"), {{"\n", "\n> "}})), "");
}

SignOff Review(const std::string& commit,
               const std::vector<std::string>& findings,
               const std::vector<std::string>& gaps = {}) {
  return SignOff::Of(ContentsLine(findings, gaps) + Ending(commit).substr(1))
      .value_or(SignOff());
}

TEST(SignOff, IsCoveredByAllThatIsPostedOnItsCommit) {
  const SignOff both = Review("aa", {"x", "y"});
  EXPECT_TRUE(both.IsCoveredBy(
      {Review("aa", {"x"}), Review("aa partial", {"y"}, {"gap"})}));
  EXPECT_FALSE(both.IsCoveredBy({Review("aa", {"x"}), Review("bb", {"y"})}));
  EXPECT_FALSE(both.IsCoveredBy({Review("aa partial", {"x", "y"}, {"gap"})}));
  EXPECT_FALSE(Review("aa", {}).IsCoveredBy({}));

  std::vector<std::string> many(5000, "x");
  const SignOff posted = Review("aa", many);
  EXPECT_LT(ContentsLine(many, many).size(), 6000);
  many.back() = "y";
  EXPECT_FALSE(Review("aa", many).IsCoveredBy({posted}));
}

TEST(SignOff, AMarkerWithNoContentsStillCounts) {
  const auto bare = [](const std::string& commit) {
    return SignOff::Of(Ending(commit)).value_or(SignOff());
  };
  EXPECT_TRUE(Review("aa", {"x"}).IsCoveredBy({bare("aa")}));
  EXPECT_FALSE(Review("aa", {"x"}).IsCoveredBy({bare("aa partial")}));
}

TEST(SignOff, SurvivesAForgesLineEnds) {
  EXPECT_EQ(Read(absl::StrReplaceAll("Fine." + Ending("aa") + "\n",
                                     {{"\n", "\r\n"}})),
            "<!-- agent-vault review 7 aa -->sha256:aa");
}

}  // namespace
}  // namespace agentvault::gateway
