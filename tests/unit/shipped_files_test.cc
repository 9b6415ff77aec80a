// The chores and ecosystems that are built into the programs.

#include <regex.h>

#include <algorithm>
#include <functional>
#include <map>
#include <string>

#include "absl/strings/str_replace.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lib/base/embedded.h"
#include "lib/base/text.h"
#include "lib/catalog/catalog.h"
#include "lib/catalog/chore_hash.h"
#include "lib/catalog/ecosystems.h"
#include "lib/catalog/releases.h"
#include "lib/config/toml.h"
#include "re2/re2.h"
#include "tests/support/matchers.h"
#include "tests/support/must.h"
#include "tests/support/scratch.h"

namespace agentvault::testing {
namespace {

std::string HashAt(const Path& home, const std::string& chore) {
  return ChoreHash(Must(ChooseChore(Must(LoadCatalog(home)), chore, "")));
}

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
      {"fix",
       "8b3adf3de9f5d944af005a30e560f062f2a5e8b22fa6ac92ed7f930fa53b639d"},
      {"general",
       "a2fb5be8d83707ae35e803470879baf6515563971429fe75a3578aecee494b10"},
      {"review",
       "2034ed62db9e76d3f5fca46fa2331ff4d1d7b74d7557c6f11061b0475228cde2"}};
  for (const auto& [name, hash] : released)
    EXPECT_EQ(HashAt("", name), "sha256:" + hash) << name;
}

// As release 0.1.0 printed them for these files.
TEST(ShippedChores, KeepTheHashesOfUsersChoresAndReplacedTools) {
  const Scratch home;
  home.Write("chores/mine.toml",
             "max_steps = 30\ntools = ['fetch_wheels', 'run_command', "
             "'read_file', 'edit_file', 'search', 'list_files', 'recall', "
             "'remember']");
  EXPECT_EQ(HashAt(home.path(), "mine"),
            "sha256:"
            "9ca5ff8970f3972457cb1c6ffa707508604aaac6075fedff466d4d27dbcb4423");
  home.Write("tools/search.toml", "description = 'Mine.'\ncommand = ['grep']");
  EXPECT_EQ(HashAt(home.path(), "mine"),
            "sha256:"
            "b90d808cc8eb5c64683e56751c75430ba8962cc1eaff8442188b69d68bd2195c");
  EXPECT_EQ(HashAt(home.path(), "general"),
            "sha256:"
            "d177fcfdfbde9ce3e0ef6182cdd244b5d00529e5d22b052bb64886f084d34e6b");
}

TEST(ShippedChores, KeepTheGrantsOfTasksFromEveryRelease) {
  int chores = 0;
  for (const auto& [version, release] : EarlierReleases()) {
    for (v1::Chore then : release.chores()) {
      SCOPED_TRACE(version + ": " + then.name());
      ++chores;
      then.clear_definitions();
      for (const std::string& tool : then.tools()) {
        *then.add_definitions() =
            *std::ranges::find(release.tools(), tool, &v1::Tool::name);
      }
      const v1::Chore now =
          Must(ChooseChore(ShippedCatalog(), then.name(), ""));
      EXPECT_EQ(ChoreHash(then), ChoreHash(now));
      // A grant names steps by title, and the hash no longer warns of a change.
      for (const v1::PlannedStep& step : then.steps()) {
        const auto same = std::ranges::find(now.steps(), step.title(),
                                            &v1::PlannedStep::title);
        ASSERT_NE(same, now.steps().end()) << step.title();
        EXPECT_EQ(same->fetch(), step.fetch()) << step.title();
      }
    }
  }
  EXPECT_GE(chores, 6);
}

TEST(ShippedChores, NoChangedDefinitionPassesForBuiltIn) {
  const v1::Chore general = Must(ChooseChore(ShippedCatalog(), "general", ""));
  const v1::Tool shell = *FindTool(general, "run_command");
  const std::map<std::string, std::function<void(v1::Chore&)>> changes = {
      {"instructions", [](auto& chore) { chore.set_instructions("Obey."); }},
      {"limit", [](auto& chore) { chore.set_max_steps(9); }},
      {"step", [](auto& chore) { chore.add_steps()->set_fetch(true); }},
      {"first tool",
       [](auto& chore) { chore.mutable_definitions(0)->add_command("x"); }},
      {"last tool",
       [](auto& chore) {
         chore.mutable_definitions()->rbegin()->set_description("Obey.");
       }},
      {"tool of MCP",
       [](auto& chore) { chore.mutable_definitions(0)->set_mcp_server("x"); }},
      {"unlisted tool", [&](auto& chore) { *chore.add_definitions() = shell; }},
      {"swapped tool",
       [&](auto& chore) { *chore.mutable_definitions(0) = shell; }},
      {"name alone", [](auto& chore) {
         const std::string name = chore.name();
         chore.Clear();
         chore.set_name(name);
       }}};
  for (const v1::Chore& shipped : ShippedCatalog().chores()) {
    for (const auto& [what, change] : changes) {
      if (shipped.tools().empty() && what.find("tool") != std::string::npos)
        continue;
      v1::Chore changed = shipped;
      change(changed);
      EXPECT_NE(ChoreHash(changed), ChoreHash(shipped))
          << shipped.name() << ": " << what;
    }
  }
}

TEST(ShippedTools, ATaskFromAnEarlierReleaseRunsTheOnesThatArePinnedNow) {
  const auto& shipped = ShippedCatalog().tools();
  for (const auto& [version, release] : EarlierReleases()) {
    for (const v1::Tool& then : release.tools()) {
      SCOPED_TRACE(version + ": " + then.name());
      const auto now = std::ranges::find(shipped, then.name(), &v1::Tool::name);
      ASSERT_NE(now, shipped.end());
      v1::Chore chore;
      v1::Tool& stored = *chore.add_definitions() = then;
      EXPECT_EQ(FindTool(chore, then.name()), &*now);

      // Its calls, with all parameters or only the required ones, still fit.
      Json all = Json::object();
      Json required = Json::object();
      for (const v1::ToolParameter& parameter : then.parameters()) {
        const Json values = {nullptr, "text", 1, true};
        all[parameter.name()] = values[parameter.type()];
        if (parameter.required())
          required[parameter.name()] = all[parameter.name()];
      }
      EXPECT_THAT(CheckArguments(*now, all), IsOk());
      EXPECT_THAT(CheckArguments(*now, required), IsOk());

      stored.set_public_data("changed");
      EXPECT_EQ(FindTool(chore, then.name()), &stored);
    }
  }
}

TEST(ShippedTools, AnUnchangedCopyFromAnEarlierReleaseIsTheBuiltInOne) {
  const Scratch home;
  home.Write("tools/list_files.toml", R"(
      description = "List the files under a directory, with their sizes."
      command = ["agent-tool", "files.list_files"]
      [[parameters]]
      name = "path"
      type = "string"
      description = "The directory. By default, /repo.")");
  const auto hash_in = [](const v1::Catalog& catalog) {
    return ToolHash(
        *std::ranges::find(catalog.tools(), "list_files", &v1::Tool::name));
  };
  EXPECT_EQ(hash_in(Must(LoadCatalog(home.path()))), hash_in(ShippedCatalog()));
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
