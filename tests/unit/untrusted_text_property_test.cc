// The parsers of text that anyone can write: Markdown, and an Epiq board's
// events.

#include <cmark-gfm.h>

#include <memory>
#include <string>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "cli/epiq/board.h"
#include "gtest/gtest.h"
#include "lib/markdown/defuse.h"
#include "tests/support/random.h"

namespace agentvault::testing {
namespace {

TEST(MarkdownProperties, EscapedTextRendersNoHtmlOrImage) {
  ForEachSeed(2000, [](Random& random) {
    const std::string text =
        random.Text({"<b>", "<!-- ", "![a](u)", "!", "[a](u)", "@a", "`", "``",
                     "```", "\\", "\n", "\n\n", "    ", "> ", "- ", "a", " "},
                    8);
    const std::string escaped = Defuse(text);
    const std::unique_ptr<char, void (*)(void*)> html(
        cmark_markdown_to_html(escaped.data(), escaped.size(),
                               CMARK_OPT_DEFAULT),
        free);
    EXPECT_FALSE(absl::StrContains(html.get(), "<img") ||
                 absl::StrContains(html.get(), "raw HTML omitted"))
        << absl::CEscape(text) << " became " << absl::CEscape(escaped);
  });
}

TEST(EpiqProperties, TheOrderOfLinesDoesNotMatter) {
  const auto describe = [](const cli::Board& board) {
    std::string text;
    for (const auto& [id, node] : board.nodes())
      absl::StrAppend(&text, id, " in ", node.parent, " at ", node.rank, "\n");
    return text;
  };
  ForEachSeed(100, [&](Random& random) {
    std::vector<std::string> lines;
    for (int i = 0; i < 8; ++i) {
      // Events that follow the same earlier event were written concurrently.
      const Json after =
          i == 0 ? Json() : Json(absl::StrCat("E", random.Below(i)));
      const Json payload = {{"id", random.OneOf({"A", "B", "C"})},
                            {"parent", random.OneOf({"", "A", "B"})},
                            {"rank", absl::StrCat(random.Between(10, 99))}};
      lines.push_back(DumpJson(
          {{"v", 1},
           {"id", Json::array({absl::StrCat("E", i), after})},
           {i == 0 || random.OneIn(2) ? "add.issue" : "move.node", payload}}));
    }
    const std::string expected = describe(cli::Board(lines));
    ASSERT_NE(expected, "");
    for (std::string& line : lines)
      std::swap(line, lines[random.Below(lines.size())]);
    EXPECT_EQ(describe(cli::Board(lines)), expected);
  });
}

}  // namespace
}  // namespace agentvault::testing
