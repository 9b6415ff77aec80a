#include "lib/config/credentials.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace agentvault {
namespace {

// Each is made from pieces, so that this file holds none.
std::string Random(size_t size) {
  std::string text;
  while (text.size() < size) text += "a7Kq2ZmP9x";
  return text.substr(0, size);
}

std::string Key(const std::string& between) {
  return absl::StrCat("-----BEGIN RSA ", "PRIVATE KEY-----", between,
                      Random(64), between, Random(64), between,
                      "-----END RSA PRIVATE KEY-----");
}

TEST(CredentialsTest, MasksTheSecretAndNothingAroundIt) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"+token = '%'", "ghp_" + Random(36)},
      {"key %.", "AKIA" + std::string("QZ7P4MNB2XCV9LKJ")},
      {"use % here", "sk-ant-" + Random(40)},
      {"\xff%\xfe", "glpat-" + Random(20)},
      {"postgres://app:%@db.invalid/x", Random(14)},
      {"DB_PASSWORD=%\n", Random(12)},
      {R"({"api_key": "%"})", Random(24)},
      {"Authorization: Bearer %", Random(30)},
  };
  for (const auto& [frame, secret] : cases) {
    EXPECT_EQ(MaskCredentials(absl::StrReplaceAll(frame, {{"%", secret}})),
              absl::StrReplaceAll(frame, {{"%", kCredentialMask}}));
  }
}

TEST(CredentialsTest, LeavesPlaceholdersAndCode) {
  for (const char* text : {
           "API_KEY=your-key-here-123",
           "SECRET_KEY=changeme123456",
           "DATABASE_URL=postgres://user:password@localhost/db",
           "token = os.environ['TOKEN_1']",
           "password: ${DB_PASSWORD_2}",
           "commit 73f9b8e0c1d2e3f4a5b6c7d8e9f0a1b2c3d4e5f6",
           "if line == '-----BEGIN PRIVATE KEY-----':\n  os.system(line)",
       }) {
    EXPECT_EQ(MaskCredentials(text), text);
  }
}

TEST(CredentialsTest, MasksEveryLineOfAKeyHoweverItIsQuoted) {
  for (const char* between :
       {"\n", "\r\n", "\n+", "\\n", "\\\\n", "\\n\"\n  \"", "\n12\t+"}) {
    EXPECT_EQ(
        MaskCredentials(Key(between)),
        absl::StrReplaceAll(Key(between), {{Random(64), kCredentialMask}}))
        << between;
  }
  EXPECT_THAT(MaskCredentials(Key("\n").substr(0, 140)),
              testing::Not(testing::HasSubstr(Random(20))));
  EXPECT_THAT(MaskCredentials(Key("\n") + Random(64)),
              testing::EndsWith(Random(64)));
}

TEST(CredentialsTest, JsonInsideJsonStaysValid) {
  Json value = {{"calls", {DumpJson({{"text", Key("\n")}})}}, {"count", 1}};
  MaskCredentialsIn(value);
  const auto inner = ParseJson(value["calls"][0].get<std::string>());
  ASSERT_TRUE(inner.ok());
  EXPECT_EQ(TextOf(*inner, "text"), MaskCredentials(Key("\n")));
  EXPECT_EQ(value["count"], 1);
}

TEST(CredentialsTest, ASecretThatTwoRulesMatchIsFoundOnce) {
  const std::string text = "token = \"ghp_" + Random(36) + "\"";
  const std::vector<FoundCredential> found = FindCredentials(text);
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0].name, "GitHub token");
}

}  // namespace
}  // namespace agentvault
