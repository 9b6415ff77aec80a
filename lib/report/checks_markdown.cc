#include "lib/report/checks_markdown.h"

#include <algorithm>
#include <ranges>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "lib/base/text.h"
#include "lib/config/credentials.h"
#include "lib/markdown/defuse.h"

namespace agentvault {
namespace {

std::string CodeSpan(const std::string& untrusted, size_t max_bytes = 200) {
  const std::string text = absl::StrReplaceAll(
      OneLine(MaskCredentials(untrusted), max_bytes), {{"`", "\\x60"}});
  std::string span = absl::StrCat("`", text.empty() ? " " : text, "`");
  if (CodeThatActsInACommit(span).empty()) return span;
  // Every reference to an issue, and every order to skip CI, needs one of
  // these.
  return absl::StrReplaceAll(span, {{"#", "\\x23"},
                                    {"!", "\\x21"},
                                    {"-", "\\x2d"},
                                    {"/", "\\x2f"},
                                    {"[", "\\x5b"}});
}

std::string CheckItems(const Checks& checks, bool with_details) {
  std::string text;
  for (const v1::Check& check : checks) {
    absl::StrAppend(&text, "\n- ", CodeSpan(check.name()), " ",
                    DescribeRuns(check, Trees::kBaseAndPatch), ".");
    if (!with_details) continue;
    if (!check.command().empty())
      absl::StrAppend(&text, "\n  Command: ", CodeSpan(check.command()));
    for (const std::string& note : check.notes())
      absl::StrAppend(&text, "\n  Note: ", OneLine(MaskCredentials(note), 200));
  }
  return text;
}

std::string TestItems(const Checks& checks, size_t most_names) {
  std::string text;
  for (const v1::Check& check : checks) {
    for (const TestList& list : TestListsOf(check, Trees::kBaseAndPatch)) {
      absl::StrAppend(&text, "\n- ", list.heading,
                      checks.size() > 1 ? ", in " + CodeSpan(check.name()) : "",
                      ": ", Plural(list.count, "test"));
      const size_t shown = std::min(most_names, list.names.size());
      for (const std::string& name : list.names | std::views::take(shown))
        absl::StrAppend(&text, "\n  - ", CodeSpan(name));
      if (shown > 0 && list.count > shown)
        absl::StrAppend(&text, "\n  - and ", list.count - shown, " more");
    }
  }
  return text;
}

}  // namespace

std::string ProofInMarkdown(const v1::PatchProof& proof) {
  std::string text = "**" + OneLine(proof.summary(), 2000);
  return text.insert(std::min(text.find(':'), text.size() - 1) + 1, "**");
}

std::string ChecksInMarkdown(const Checks& checks, size_t max_bytes) {
  if (checks.empty()) return "";
  const auto tested = std::ranges::find_if(
      checks, [](const v1::Check& check) { return !check.tree().empty(); });
  const std::string heading =
      tested == checks.end()
          ? "Checks:\n"
          : absl::StrCat("Checks (signed by the executor, for the tree ",
                         CodeSpan(tested->tree().substr(0, 12)), "):\n");
  const std::string detailed = CheckItems(checks, /*with_details=*/true);
  for (const size_t most_names : {10, 3, 1, 0}) {
    std::string text =
        absl::StrCat(heading, detailed, TestItems(checks, most_names));
    if (text.size() <= max_bytes) return text;
  }
  return absl::StrCat(heading, CheckItems(checks, /*with_details=*/false),
                      TestItems(checks, 0));
}

}  // namespace agentvault
