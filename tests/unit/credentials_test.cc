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
      {"spring.datasource.password=%", Random(15)},
      {"password = %\n", Random(15)},
      {"machine a.invalid login me password %", Random(15)},
      {"DB_PASS=%", Random(9) + "*a"},
      {"<password>%</password>", Random(15)},
      {"Server=a;Password=%;", Random(15)},
      {"GET /a?api_key=%&b", Random(15)},
      {"X-Api-Key: %", Random(15)},
      {"SECRET_KEY = '%'", "django-insecure-" + Random(15) + "$%x"},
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
           "password = base64Password\nsecret = oauth2ClientSecret",
           "login(password=new_password2, api_key='test-key-1')",
           "next_token = 'page-2'; pad_token = '[unused0]'; token = 'abc123'",
           "CACHE_KEY=user_profile_v2",
           "postgres://test:test1234@localhost",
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

TEST(CredentialsTest, MasksAKeyOfWhichOnlyTheEndOrTheMiddleShows) {
  const std::string line = Random(64) + "\n";
  const std::string masked = absl::StrCat(kCredentialMask, "\n");
  const std::string footer = absl::StrCat("-----END ", "PRIVATE KEY-----");
  EXPECT_EQ(MaskCredentials(line + footer), masked + footer);
  EXPECT_EQ(MaskCredentials("7: " + line + "8: " + line),
            "7: " + masked + "8: " + masked);
  EXPECT_TRUE(FindCredentials(line + line).empty());
  const std::string certificate = "-----BEGIN CERTIFICATE-----\n" + line + line;
  EXPECT_EQ(MaskCredentials(certificate), certificate);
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
