#include "lib/report/report_text.h"

#include <map>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "lib/base/proto_json.h"
#include "lib/base/text.h"
#include "lib/config/credentials.h"
#include "lib/markdown/defuse.h"
#include "lib/record/fault.h"
#include "lib/report/checks_text.h"
#include "lib/task/blocks.h"
#include "lib/task/budget.h"

namespace agentvault {
namespace {

using Counts = google::protobuf::Map<std::string, uint64_t>;

std::string Describe(const Counts& counts) {
  std::vector<std::string> parts;
  for (const auto& [name, count] :
       std::map<std::string, uint64_t>(counts.begin(), counts.end())) {
    parts.push_back(
        absl::StrCat(count, " ", absl::StrReplaceAll(name, {{"_", " "}})));
  }
  return parts.empty() ? "none" : absl::StrJoin(parts, ", ");
}

std::string Describe(const v1::Budget& spent) {
  return absl::StrCat(
      Plural(spent.steps(), "step"), ", ", Plural(spent.tokens(), "token"),
      ", ",
      IsCostUnknown(spent) ? "cost unknown" : FormatCost(spent.cost_micros()));
}

std::string Describe(const v1::Verdict& verdict) {
  if (!verdict.ok())
    return "✗ DOES NOT VERIFY: " + DescribeFault(verdict.fault());
  return absl::StrCat("✓ ", Plural(verdict.commits(), "commit"),
                      " verified by the gateway");
}

std::string Name(const v1::Task& task) {
  const std::string& title = task.proposal().title();
  std::string text =
      absl::StrCat(task.task_id().substr(0, 8), " ", task.chore());
  if (task.has_destination()) text += " of " + task.destination().repo();
  if (task.destination().pull_request() > 0)
    absl::StrAppend(&text, " (no. ", task.destination().pull_request(), ")");
  return absl::StrCat(
      text, ": ",
      OneLine(MaskCredentials(title.empty() ? task.task() : title), 80));
}

// The first few, and how many more there are.
std::string Some(std::vector<std::string> lines) {
  constexpr size_t kMost = 3;
  if (const size_t count = lines.size(); count > kMost) {
    lines.resize(kMost);
    lines.push_back(absl::StrCat("and ", count - kMost, " more"));
  }
  for (std::string& line : lines) line = OneLine(MaskCredentials(line), 250);
  return absl::StrJoin(lines, " | ");
}

std::string DescribeGaps(const v1::Task& task) {
  std::vector<std::string> lines;
  // Only the first few are shown, and this one matters most.
  if (const std::string& why = task.proposal().cut_short(); !why.empty())
    lines.push_back("The task stopped early: " + why + ".");
  for (const v1::Gap& gap : task.proposal().incomplete()) {
    if (lines.empty() || gap.detail() != lines.front())
      lines.push_back(gap.detail());
  }
  return Some(std::move(lines));
}

std::string DescribeWithheld(const v1::Task& task) {
  std::vector<std::string> lines(task.proposal().held_back().begin(),
                                 task.proposal().held_back().end());
  if (!task.withheld().empty()) lines.insert(lines.begin(), task.withheld());
  return Some(std::move(lines));
}

std::string Describe(const v1::Task& task) {
  // The mark comes first, where no title can imitate it.
  std::string text = absl::StrCat(
      task.has_proof() ? absl::AsciiStrToUpper(ProofMark(task)) + " " : "",
      Name(task), "; ", Plural(task.proposal().findings_size(), "finding"));
  const uint64_t blocks = CountNewBlocks(task);
  if (blocks > 0) absl::StrAppend(&text, ", ", Plural(blocks, "block"));
  if (const uint64_t own = task.blocks_size() - blocks; own > 0) {
    absl::StrAppend(&text, ", ", Plural(own, "block"),
                    " of the repository's own");
  }
  if (task.audit().verdict() > v1::Audit::VERDICT_NO_CONCERNS)
    absl::StrAppend(&text, ", audit: ", NameOf(task.audit().verdict()));
  if (task.has_publication()) text += ", publishing failed";
  if (!task.proposal().incomplete().empty())
    absl::StrAppend(&text, "; INCOMPLETE: ", DescribeGaps(task));
  if (!task.proposal().held_back().empty())
    absl::StrAppend(&text, "; withheld: ", DescribeWithheld(task));
  if (task.has_proof() && !task.proof().proved() && !task.checks().empty())
    absl::StrAppend(&text, ". ", OneLine(task.proof().summary(), 400));
  return text;
}

// "2026-12-25 18:00".
std::string Minute(const std::string& time) {
  return absl::StrReplaceAll(time.substr(0, 16), {{"T", " "}});
}

class Page {
 public:
  explicit Page(ReportStyle style)
      : markdown_(style == ReportStyle::kMarkdown) {}

  void Heading(const std::string& text) {
    absl::StrAppend(&text_, text_.empty() ? "" : "\n", markdown_ ? "## " : "",
                    text, markdown_ ? "\n\n" : "\n");
  }
  void Item(const std::string& text) {
    const std::string line = OneLine(MaskCredentials(text), 2500);
    absl::StrAppend(
        &text_,
        markdown_ ? Defuse("- " + line, {.is_plain = true}) : "  " + line,
        "\n");
  }
  void Items(const v1::Tally& tally) {
    Item("Tasks: " + Describe(tally.tasks()));
    Item("Blocks: " + Describe(tally.blocks()));
    Item("Spent: " + Describe(tally.spent()));
  }
  const std::string& text() const { return text_; }

 private:
  const bool markdown_;
  std::string text_;
};

}  // namespace

std::string DescribeReport(const v1::Report& report, ReportStyle style) {
  Page page(style);
  if (!report.missed().empty())
    page.Heading("Scheduled runs that did not happen");
  for (const v1::Report::Missed& missed : report.missed()) {
    page.Item(absl::StrCat(missed.schedule(), ", ",
                           Plural(missed.count(), "run"), " from ",
                           Minute(missed.due()), " UTC: ", missed.reason()));
  }
  if (!report.drop_faults().empty())
    page.Heading("Found in the dead drop, and not acted on");
  for (const std::string& fault : report.drop_faults()) page.Item(fault);
  page.Heading(absl::StrCat("The night from ", Minute(report.time().from()),
                            " to ", Minute(report.time().until()), " (",
                            report.zone(), ")"));
  page.Items(report.night());
  if (report.has_verdict()) page.Item("Record: " + Describe(report.verdict()));
  if (!report.day().tasks().empty() || !report.day().blocks().empty()) {
    page.Heading("Since then");
    page.Items(report.day());
  }
  page.Heading(absl::StrCat("Awaiting approval: ", report.awaiting()));
  for (const v1::Task& task : report.queue()) page.Item(Describe(task));
  if (std::cmp_greater(report.awaiting(), report.queue_size())) {
    page.Item(
        absl::StrCat("and ", report.awaiting() - report.queue_size(), " more"));
  }
  if (!report.incomplete().empty()) page.Heading("Done, but incomplete");
  for (const v1::Task& task : report.incomplete())
    page.Item(absl::StrCat(Name(task), "; ", DescribeGaps(task)));
  if (!report.withheld().empty()) page.Heading("Withheld");
  for (const v1::Task& task : report.withheld())
    page.Item(absl::StrCat(Name(task), "; ", DescribeWithheld(task)));
  if (report.more_to_see())
    page.Heading("Not all of these are listed; see `agent-vault list`");
  return page.text();
}

}  // namespace agentvault
