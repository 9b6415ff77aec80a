#include "lib/report/trials_text.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "lib/base/text.h"
#include "lib/markdown/code.h"

namespace agentvault {
namespace {

std::string HeadingOf(const v1::Reproduction& shown) {
  return absl::StrCat("This passes on the base (step ", shown.base_step(),
                      "), and fails on the head (step ", shown.head_step(),
                      "):");
}

std::string HeadingOf(const v1::Suggestion& change) {
  const std::string lines = change.first_line() == change.last_line()
                                ? absl::StrCat("line ", change.first_line())
                                : absl::StrCat("lines ", change.first_line(),
                                               " to ", change.last_line());
  return absl::StrCat("Suggested for ", lines, ", and tried in step ",
                      change.step(), ". ", change.checked());
}

}  // namespace

std::string DescribeTrials(const v1::Finding& finding,
                           absl::string_view indent) {
  std::string text;
  const auto add = [&](const std::string& heading, const std::string& code) {
    absl::StrAppend(&text, indent, OneLine(heading, 500), "\n");
    const std::string lines = Printable(absl::StripSuffix(code, "\n"));
    for (const absl::string_view line : absl::StrSplit(lines, '\n'))
      absl::StrAppend(&text, indent, "| ", line, "\n");
  };
  if (const v1::Reproduction& shown = finding.reproduction();
      finding.has_reproduction()) {
    add(HeadingOf(shown), shown.command());
    if (!shown.output().empty()) add("There it prints:", shown.output());
  }
  if (finding.has_suggestion())
    add(HeadingOf(finding.suggestion()), finding.suggestion().text());
  return text;
}

std::string TrialsInMarkdown(const v1::Finding& finding, bool is_on_its_line) {
  std::string text;
  const auto add = [&text](const std::string& heading, const char* language,
                           const std::string& code) {
    absl::StrAppend(&text, "\n\n", heading, "\n\n", CodeBlock(language, code));
  };
  if (const v1::Suggestion& change = finding.suggestion();
      finding.has_suggestion()) {
    const bool is_offer = is_on_its_line &&
                          change.first_line() == finding.line() &&
                          change.last_line() == finding.line();
    add(HeadingOf(change), is_offer ? "suggestion" : "", change.text());
  }
  if (const v1::Reproduction& shown = finding.reproduction();
      finding.has_reproduction()) {
    add(HeadingOf(shown), "sh", shown.command());
    if (!shown.output().empty()) add("There it prints:", "", shown.output());
  }
  return text;
}

}  // namespace agentvault
