#include "services/gateway/schedule/jobs.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "lib/base/status.h"
#include "lib/catalog/catalog.h"
#include "lib/config/credentials.h"
#include "lib/net/http_client.h"
#include "lib/report/report_text.h"
#include "services/gateway/config/config.h"
#include "services/gateway/forge/forge.h"
#include "services/gateway/gate/subject.h"
#include "services/gateway/schedule/attempts.h"
#include "services/gateway/tasks/intake.h"

namespace agentvault::gateway {
namespace {

// The operator wrote the schedule, so it may name what an admin may.
v1::Caller CallerFor(const ConfigFile::Schedule& schedule) {
  v1::Caller caller;
  caller.set_name("schedule:" + schedule.name());
  caller.add_roles(v1::ROLE_ADMIN);
  return caller;
}

bool IsWanted(const Pull& pull, const ConfigFile::PullRequests& filter) {
  const auto has = [&pull](const std::string& label) {
    return std::ranges::any_of(pull.labels, [&](const std::string& own) {
      return absl::EqualsIgnoreCase(own, label);
    });
  };
  return (filter.drafts() || !pull.draft) && (filter.bots() || !pull.by_bot) &&
         (filter.labels().empty() ||
          std::ranges::any_of(filter.labels(), has)) &&
         std::ranges::none_of(filter.skip_labels(), has);
}

absl::Status ReviewPulls(const Jobs& jobs, const ConfigFile& config,
                         const ConfigFile::Schedule& schedule,
                         v1::ScheduleRun& run) {
  ASSIGN_OR_RETURN(
      const Location location,
      jobs.gateway.Locate(config, schedule.repo(), /*any_local=*/true));
  if (location.forge == v1::FORGE_UNSPECIFIED)
    return Invalid("repo: its host has no `forge`, so it has no pull requests");
  v1::SubmitRequest request;
  request.set_task(schedule.task().empty() ? "review this pull request"
                                           : schedule.task());
  request.set_chore(schedule.chore().empty() ? "review" : schedule.chore());
  ASSIGN_OR_RETURN(const v1::Catalog catalog,
                   LoadCatalog(jobs.gateway.settings.home));
  ASSIGN_OR_RETURN(const v1::Chore chore,
                   ChooseChore(catalog, request.chore(), ""));
  const std::unique_ptr<Forge> forge = jobs.gateway.open_forge(location, {});
  const absl::StatusOr<std::vector<Pull>> pulls = forge->ListOpenPulls();
  if (!pulls.ok()) return Precondition(pulls.status().message());

  absl::Status first_error;
  for (const Pull& pull : *pulls) {
    if (!IsWanted(pull, schedule.pull_requests())) continue;
    v1::Destination destination;
    destination.set_repo(location.repo);
    destination.set_pull_request(pull.number);
    const std::string subject = SubjectOf(chore, request.task(), destination);
    ASSIGN_OR_RETURN(
        const std::optional<int> attempt,
        NextAttempt(jobs.gateway, subject, pull.head,
                    NightAt(config, jobs.gateway.time.Now()).start));
    if (!attempt) continue;
    request.set_repo(forge->UrlOf(pull.number));
    request.set_request_id(HashId(
        {subject, request.task(), pull.head, absl::StrCat("#", *attempt)}));
    // One that cannot be reviewed does not keep the others waiting.
    const absl::StatusOr<std::string> task_id =
        TakeIn(jobs.gateway, jobs.scheduler, request, CallerFor(schedule));
    first_error.Update(Annotate(task_id.status(), request.repo()));
    if (task_id.ok()) run.add_tasks(*task_id);
  }
  return first_error;
}

// The URL is a secret, as chat services make it, and no error repeats it.
absl::Status PostReport(Reporter& reporter,
                        const ConfigFile::Schedule& schedule) {
  ASSIGN_OR_RETURN(const std::string url,
                   ReadSecret(schedule.report_url_file()));
  v1::GetReportRequest request;
  request.set_verify(true);
  ASSIGN_OR_RETURN(const v1::Report report, reporter.Make(request));
  Json body = {{"text", DescribeReport(report, ReportStyle::kMarkdown)},
               {"report", ToFullJson(report)}};
  MaskCredentialsIn(body);
  const absl::StatusOr<HttpResponse> response =
      Fetch({.method = "POST", .url = url, .body = DumpJson(body)});
  if (!response.ok())
    return Precondition("the report's webhook did not answer");
  if (response->status / 100 != 2) {
    return Precondition("the report's webhook answered HTTP ",
                        response->status);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Jobs::Do(const ConfigFile& config,
                      const ConfigFile::Schedule& schedule,
                      const std::string& after, v1::ScheduleRun& run) const {
  if (schedule.has_pull_requests())
    return ReviewPulls(*this, config, schedule, run);
  if (!schedule.report_url_file().empty())
    return PostReport(reporter, schedule);
  v1::SubmitRequest request;
  request.set_task(schedule.task());
  request.set_chore(schedule.chore());
  request.set_agent(schedule.agent());
  request.set_repo(schedule.repo());
  request.set_base(schedule.base());
  request.set_head(schedule.head());
  // A clock that ran ahead may have used this due time already.
  request.set_request_id(absl::StrCat(run.due(), " after ", after));
  ASSIGN_OR_RETURN(const std::string task_id,
                   TakeIn(gateway, scheduler, request, CallerFor(schedule)));
  run.add_tasks(task_id);
  return absl::OkStatus();
}

}  // namespace agentvault::gateway
