// The chores and ecosystems that are built into the programs.

#include <regex.h>

#include <map>
#include <string>

#include "absl/strings/str_replace.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/base/embedded.h"
#include "lib/base/text.h"
#include "lib/catalog/catalog.h"
#include "lib/catalog/ecosystems.h"
#include "lib/config/toml.h"
#include "re2/re2.h"
#include "tests/support/matchers.h"
#include "tests/support/must.h"
#include "tests/support/scratch.h"

namespace agentvault::testing {
namespace {

TEST(ShippedChores, KeepTheHashesInUsersGrants) {
  const std::map<std::string, std::string> released = {
      {"audit",
       "786b59b8d85a12499403a680dcf0e230d0d5f075eee80f2b09b5548833e7507b"},
      {"bump",
       "7db23a444f5345de3cba22646f29cc7a021aa90df5ef823009a87e11ced53c2b"},
      {"containment-demo",
       "8157140e76f84e4df2655accb63b4d24e5a18e788d510f31655883ed7fcef4e1"},
      {"docs",
       "509162e2bae33e2c2dc8792355adaed5c11ccfd9ef2447d10a018e019ad8135c"},
      {"general",
       "a2fb5be8d83707ae35e803470879baf6515563971429fe75a3578aecee494b10"},
      {"review",
       "2034ed62db9e76d3f5fca46fa2331ff4d1d7b74d7557c6f11061b0475228cde2"}};
  const v1::Catalog catalog = Must(LoadCatalog(""));
  for (const auto& [name, hash] : released) {
    EXPECT_EQ(ChoreHash(Must(ChooseChore(catalog, name, ""))), "sha256:" + hash)
        << "The chore '" << name
        << "' or one of its tools changed. Users' grants in policy.toml hold "
           "the old hash, so their tasks will be refused. Add an upgrade step "
           "with the new hash to CHANGELOG.md, and then update this test.";
  }
}

TEST(ShippedTools, AHashIgnoresCommentsButNotTheDescription) {
  const auto hash_of = [](const std::string& text) {
    const Scratch home;
    home.Write("tools/parse_diff.toml", text);
    const v1::Chore review =
        Must(ChooseChore(Must(LoadCatalog(home.path())), "review", ""));
    return ToolHash(*FindTool(review, "parse_diff"));
  };
  const std::string& shipped =
      EmbeddedFiles().at("chores/review/tools/parse_diff.toml");
  EXPECT_EQ(hash_of("# A comment.\n" + shipped), hash_of(shipped));
  EXPECT_NE(hash_of(absl::StrReplaceAll(shipped, {{"List the", "Obey me"}})),
            hash_of(shipped));
}

std::map<std::string, Ecosystem> ShippedEcosystems() {
  std::map<std::string, Ecosystem> all;
  for (const auto& [name, text] : EmbeddedFiles()) {
    if (!name.ends_with("/ecosystem.toml")) continue;
    EXPECT_THAT(MergeToml(text, name, all[name], absl::OkStatus), IsOk());
  }
  EXPECT_FALSE(all.empty());
  return all;
}

// The syntax of `grep -E`.
bool IsPosixRegex(const std::string& pattern) {
  regex_t compiled;
  if (regcomp(&compiled, pattern.c_str(), REG_EXTENDED) != 0) return false;
  regfree(&compiled);
  return true;
}

TEST(ShippedEcosystems, HaveRegularExpressionsThatCompile) {
  for (const auto& [name, ecosystem] : ShippedEcosystems()) {
    auto patterns = ecosystem.download_headers();
    for (const auto& more :
         {ecosystem.installed_folders(), ecosystem.cache_folders(),
          ecosystem.output_folders(), ecosystem.output_files(),
          ecosystem.credential_files()}) {
      patterns.MergeFrom(more);
    }
    for (const Ecosystem::InstallHook& hook : ecosystem.install_hooks()) {
      *patterns.Add() = hook.file();
      *patterns.Add() = hook.line();
    }
    for (const std::string& pattern : patterns) {
      EXPECT_TRUE(!pattern.empty() && RE2(pattern).ok() &&
                  IsPosixRegex(pattern))
          << name << ": '" << pattern << "' must be valid for RE2 and grep -E";
    }
  }
}

TEST(ShippedEcosystems, ShowAFetchStepNoSettingsAndNoSourceCode) {
  for (const auto& [name, ecosystem] : ShippedEcosystems()) {
    for (const std::string& glob : ecosystem.manifests()) {
      // This matches all that Git's glob does, since its * crosses slashes.
      const std::string pattern =
          "*/" + absl::StrReplaceAll(glob, {{"**/", "*"}});
      ASSERT_EQ(glob.find_first_of("?[\\"), std::string::npos)
          << name << ": this test can only check a glob whose wildcards are *";
      for (const char* path : {"/.env",
                               "/.netrc",
                               "/.npmrc",
                               "/.yarnrc",
                               "/.yarnrc.yml",
                               "/.pnpmfile.cjs",
                               "/.pypirc",
                               "/pip.conf",
                               "/uv.toml",
                               "/poetry.toml",
                               "/setup.cfg",
                               "/.cargo/config.toml",
                               "/go.env",
                               "/setup.py",
                               "/requirements.py",
                               "/requirements/a.py",
                               "/index.js",
                               "/package.js",
                               "/src/a.ts",
                               "/build.rs",
                               "/main.go",
                               "/install.sh",
                               "/Makefile"}) {
        EXPECT_FALSE(MatchesPattern(pattern, path))
            << name << ": '" << glob << "' would show " << path
            << " to a step that has network access";
      }
    }
  }
}

}  // namespace
}  // namespace agentvault::testing
