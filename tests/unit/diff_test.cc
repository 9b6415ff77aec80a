#include "lib/git/diff.h"

#include <map>
#include <ranges>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "gtest/gtest.h"
#include "lib/base/subprocess.h"
#include "tests/support/must.h"
#include "tests/support/random.h"
#include "tests/support/scratch.h"

namespace agentvault::testing {
namespace {

// What Git prints for the change from the tree $base, which `script` sets.
std::string GitDiff(const Scratch& repo, const std::string& script) {
  return Must(Run(
      {.arguments =
           {"sh", "-ec",
            "cd \"$0\"; git init -q; " + script +
                "; git add -A; git diff --cached --binary -M -U${U:-3} $base",
            repo.path()},
       .environment = {"GIT_CONFIG_NOSYSTEM=1"}}));
}

TEST(Diff, PlacesLinesUnderTheNewPath) {
  const Diff diff(
      "diff --git a/a.c \"b/b \\303\\251.c\"\r\n--- a/a.c\r\n"
      "+++ \"b/b \\303\\251.c\"\t\r\n"
      "@@ -48,3 +49,3 @@ int main()\r\n kept\r\n--- a/fake\r\n+++ "
      "b/fake\r\n\r\n");
  ASSERT_EQ(diff.files().size(), 1);
  EXPECT_EQ(diff.files()[0].old_path, "a.c");
  EXPECT_EQ(diff.Find("b é.c", 49).line->old_number, 48);
  EXPECT_EQ(diff.Find("b é.c", 50).line->text, "++ b/fake");
  EXPECT_EQ(diff.Find("b é.c", 51).line->old_number, 50);
  EXPECT_EQ(diff.Find("b é.c", 1).line, nullptr);
  EXPECT_EQ(diff.Find("a.c", 49).line, nullptr);
}

TEST(Diff, KnowsEachKindOfChangeThatGitPrints) {
  const Scratch repo;
  const std::string patch = GitDiff(repo, R"(
      seq 9 > old; echo a > 'mo de'; echo b > gone; git add -A; base=$(git write-tree)
      mkdir b; mv old 'b/ é'; chmod +x 'mo de'; rm gone
      ln -s old link; printf '\0' > 'bin 120000'; : > 'é"mpty')");
  std::vector<std::string> found;
  for (const DiffFile& file : ParseDiff(patch)) {
    found.push_back(absl::StrCat(
        file.old_path, " > ", file.path, file.is_link ? " (link)" : "",
        file.binary ? " " + file.binary->substr(0, 9) : ""));
  }
  EXPECT_EQ(found, (std::vector<std::string>{
                       "old > b/ é", "bin 120000 > bin 120000 literal 1",
                       "gone > gone", "link > link (link)", "mo de > mo de",
                       "é\"mpty > é\"mpty"}));
  EXPECT_EQ(Diff(patch).files().size(), 2);
}

// Files of lines that look like a diff's own are changed at random. Applying
// what the parser reads of Git's diff must give each new file.
TEST(Diff, AgreesWithGitOnRandomChanges) {
  const std::vector<std::string> kinds = {"",
                                          "text",
                                          "-- a/x",
                                          "++ b/x",
                                          "@@ -1 +1 @@",
                                          "diff --git a/x b/x",
                                          "\\ No newline at end of file",
                                          "GIT binary patch",
                                          "é\xff",
                                          " ",
                                          "rename to y"};
  Random random(GTEST_FLAG_GET(random_seed));
  SCOPED_TRACE(SeedTrace(random.seed()));
  const Scratch repo;
  using Lines = std::vector<std::string>;
  std::map<std::string, std::pair<Lines, Lines>> files;
  const auto write = [&](const std::string& path, const Lines& lines) {
    repo.Write(path, absl::StrJoin(lines, "\n") + "\n");
  };
  for (int i = 0; i < 100; ++i) {
    const std::string name =
        absl::StrCat(Lines{"f", "a b/", "\"é\t"}[i % 3], i);
    auto& [before, after] = files[name];
    before = after = {name};
    for (size_t count = random.Below(40); count > 0; --count) {
      const std::string& line = random.Pick(kinds);
      if (random.Below(8) > 0) before.push_back(line);
      if (random.Below(8) > 0) after.push_back(line);
    }
    write(name, before);
    write(".after/" + name, after);
  }
  const std::string patch =
      GitDiff(repo, absl::StrCat("U=", random.Below(4),
                                 "; mv .after .git/; git add -A; base=$(git "
                                 "write-tree); cp -r .git/.after/. ."));

  for (const DiffFile& file : ParseDiff(patch)) {
    Lines& lines = files.at(file.path).first;
    for (const DiffLine& line : std::views::reverse(file.lines)) {
      if (line.mark == '+') continue;
      ASSERT_EQ(lines.at(line.old_number - 1), line.text) << file.path;
      if (line.mark == '-') lines.erase(lines.begin() + line.old_number - 1);
    }
    for (const DiffLine& line : file.lines) {
      if (line.mark == '+')
        lines.insert(lines.begin() + line.new_number - 1, line.text);
    }
    for (const DiffHunk& hunk : file.hunks)
      EXPECT_NE(patch.find("\n" + hunk.body), std::string::npos);
  }
  for (const auto& [name, file] : files)
    EXPECT_EQ(file.first, file.second) << name;
}

}  // namespace
}  // namespace agentvault::testing
