#include "lib/report/report_text.h"

#include <map>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "lib/base/defuse.h"
#include "lib/base/proto_json.h"
#include "lib/base/text.h"
#include "lib/provenance/budget.h"
#include "lib/provenance/fault.h"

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
  return absl::StrCat(Plural(spent.steps(), "step"), ", ",
                      Plural(spent.tokens(), "token"), ", ",
                      FormatCost(spent.cost_micros()));
}

std::string Describe(const v1::Verdict& verdict) {
  if (!verdict.ok())
    return "✗ DOES NOT VERIFY: " + DescribeFault(verdict.fault());
  return absl::StrCat("✓ ", Plural(verdict.commits(), "commit"),
                      " verified by the gateway");
}

std::string Describe(const v1::Task& task) {
  const std::string& title = task.proposal().title();
  std::string text =
      absl::StrCat(task.task_id().substr(0, 8), " ", task.chore(), " of ",
                   task.destination().repo());
  if (task.destination().pull_request() > 0)
    absl::StrAppend(&text, " (no. ", task.destination().pull_request(), ")");
  absl::StrAppend(&text, ": ", OneLine(title.empty() ? task.task() : title, 80),
                  "; ", Plural(task.proposal().findings_size(), "finding"));
  if (!task.blocks().empty())
    absl::StrAppend(&text, ", ", Plural(task.blocks_size(), "block"));
  if (task.audit().verdict() > v1::Audit::VERDICT_NO_CONCERNS)
    absl::StrAppend(&text, ", audit: ", NameOf(task.audit().verdict()));
  return task.has_publication() ? text + ", publishing failed" : text;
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
    if (!markdown_)
      return absl::StrAppend(&text_, "  ", OneLine(text, 1000), "\n");
    absl::StrAppend(
        &text_, "- ",
        absl::StrReplaceAll(
            Defuse(OneLine(text, 1000)),
            {{"\\", "\\\\"}, {"[", "\\["}, {"`", "\\`"}, {"*", "\\*"}}),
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
  return page.text();
}

}  // namespace agentvault
