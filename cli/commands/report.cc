#include "cli/commands/commands.h"
#include "cli/connection.h"
#include "lib/base/proto_json.h"
#include "lib/report/report_text.h"

namespace agentvault::cli {

Exit Report(const Invocation& invocation, const ReportFlags& flags) {
  v1::GetReportRequest request;
  request.set_nights_ago(flags.nights_ago);
  request.set_verify(true);
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  ASSIGN_OR_RETURN(const v1::Report report, connection->GetReport(request));
  Invocation shown = invocation;
  shown.json |= flags.format == "json";
  return shown.Show(ToFullJson(report),
                    DescribeReport(report, flags.format == "markdown"
                                               ? ReportStyle::kMarkdown
                                               : ReportStyle::kTerminal),
                    report.verdict().ok() ? kExitSuccess : kExitNegative);
}

Exit OpenPage(const Invocation& invocation) {
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  ASSIGN_OR_RETURN(const std::string link, connection->SignInLink());
  return invocation.Show({{"page", link}}, link + "\n");
}

}  // namespace agentvault::cli
