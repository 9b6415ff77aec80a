#include "lib/config/credentials.h"

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "re2/re2.h"

// As pkg-config sets it for lib/config, whose library has the parser.
#define TOML_HEADER_ONLY 0
#include "toml++/toml.h"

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

std::vector<std::string> Samples(const char* list) {
  const toml::table file = toml::parse_file(
      AGENT_VAULT_SOURCE_DIR "/sandbox/tests/credential_samples.toml");
  std::vector<std::string> samples;
  for (const toml::node& sample : *file[list].as_array()) {
    samples.push_back(
        absl::StrReplaceAll(sample.ref<std::string>(), {{" ¦ ", ""}}));
  }
  return samples;
}

std::vector<std::string> Forms(const std::string& sample) {
  static const std::vector<std::string> kPrefixes = Samples("prefixes");
  std::vector<std::string> forms;
  for (const std::string& prefix : kPrefixes) {
    const std::string text = absl::StrCat(
        prefix,
        absl::StrReplaceAll(sample, {{"\n", absl::StrCat("\n", prefix)}}));
    const std::string lines = absl::StrCat("a\n", text, "\n");
    forms.insert(forms.end(),
                 {text, lines, absl::StrReplaceAll(lines, {{"\n", "\r\n"}}),
                  DumpJson(lines), DumpJson(DumpJson(lines))});
  }
  return forms;
}

TEST(CredentialsTest, MasksEachSampleInEveryFormAndNothingAroundIt) {
  for (const std::string& sample : Samples("found")) {
    for (std::string form : Forms(sample)) {
      const std::string text =
          absl::StrReplaceAll(form, {{"«", ""}, {"»", ""}});
      static const LazyRE2 kSecret = {"«.*?»"};
      const size_t count = RE2::GlobalReplace(&form, *kSecret, kCredentialMask);
      ASSERT_EQ(MaskCredentials(text), form);
      ASSERT_EQ(FindCredentials(text).size(), count) << text;
      ASSERT_EQ(MaskCredentials(form), form);
    }
  }
}

TEST(CredentialsTest, LeavesEachHarmlessSampleInEveryForm) {
  for (const std::string& sample : Samples("not_found")) {
    for (const std::string& text : Forms(sample)) {
      ASSERT_EQ(MaskCredentials(text), text);
    }
  }
}

TEST(CredentialsTest, BytesThatAreNotUtf8HideNothing) {
  EXPECT_EQ(MaskCredentials("\xffglpat-" + Random(20) + "\xfe"),
            absl::StrCat("\xff", kCredentialMask, "\xfe"));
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
  EXPECT_EQ(MaskCredentials(line + line + "a7Kq2Zm=\n"),
            masked + masked + masked);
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
