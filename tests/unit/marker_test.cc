#include "services/gateway/forge/marker.h"

#include <string>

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

TEST(SignOff, SurvivesAForgesLineEnds) {
  EXPECT_EQ(Read(absl::StrReplaceAll("Fine." + Ending("aa") + "\n",
                                     {{"\n", "\r\n"}})),
            "<!-- agent-vault review 7 aa -->sha256:aa");
}

}  // namespace
}  // namespace agentvault::gateway
