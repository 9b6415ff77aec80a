#include "cli/commands/commands.h"
#include "cli/connection.h"
#include "lib/base/proto_json.h"
#include "lib/report/report_text.h"

namespace agentvault::cli {
namespace {

struct ReportFlags : Flags {
  const std::string& format =
      Option("--format FORMAT", "The output format",
             {.by_default = "text", .one_of = {"text", "markdown"}});
  const uint32_t& nights_ago =
      Option<uint32_t>("--nights-ago N", "Report on an earlier night");
};

Exit Report(const Invocation& invocation, const ReportFlags& flags) {
  v1::GetReportRequest request;
  request.set_nights_ago(flags.nights_ago);
  request.set_verify(true);
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  ASSIGN_OR_RETURN(
      const v1::Report report,
      connection->CallGateway(&GatewayStub::GetReport, request, kLongDeadline));
  return invocation.Show(ToFullJson(report),
                         DescribeReport(report, flags.format == "markdown"
                                                    ? ReportStyle::kMarkdown
                                                    : ReportStyle::kTerminal),
                         report.verdict().ok() ? kExitSuccess : kExitNegative);
}

Exit OpenPage(const Invocation& invocation) {
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  ASSIGN_OR_RETURN(const std::string link, connection->config().SignInLink());
  return invocation.Show({{"page", link}}, link + "\n");
}

}  // namespace

void AddReportCommands(Subcommand& program) {
  program.Add("report",
              "Summarize last night, and list the tasks that await approval",
              Report);
  program.Add("open", "Print a one-time link that signs you in to the web page",
              OpenPage);
}

}  // namespace agentvault::cli
