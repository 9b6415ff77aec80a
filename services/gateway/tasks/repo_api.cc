#include "services/gateway/tasks/repo_api.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "absl/strings/escaping.h"
#include "lib/base/log.h"
#include "lib/base/status.h"
#include "lib/catalog/added_repos.h"
#include "lib/catalog/ecosystems.h"
#include "lib/task/jobs.h"
#include "services/gateway/config/config.h"
#include "services/gateway/tasks/intake.h"

namespace agentvault::gateway {
namespace {

constexpr size_t kLogEndBytes = size_t{8} << 10;

v1::SubmitRequest SetupRequest(const char* chore, const char* task,
                               const Location& location) {
  v1::SubmitRequest request;
  request.set_chore(chore);
  request.set_task(task);
  // Not a pull request that it was named by, whose author would then choose
  // what is fetched.
  request.set_repo(location.repo);
  return request;
}

v1::AddedRepo Removed(const std::string& repo) {
  v1::AddedRepo removed;
  removed.set_repo(repo);
  removed.set_removed(true);
  return removed;
}

absl::Status AddSourcesFromSettings(TaskReader& task, v1::SetupPlan& plan) {
  ASSIGN_OR_RETURN(const auto settings,
                   task.BlobAs<v1::RepoSettings>(
                       task.trail().submission().source().settings()));
  for (v1::PackageSource& source : *plan.mutable_sources()) {
    const auto kind = SourceKinds().find(source.kind());
    if (kind == SourceKinds().end()) continue;
    if (const std::string url = SourceSetting(settings, kind->second);
        !url.empty()) {
      source.set_url(url);
      source.set_origin(SettingOrigin(kind->second));
    }
  }
  return absl::OkStatus();
}

// Null if all went well.
const StepRecords* FirstFailedJob(const Trail& trail, const v1::Task& view) {
  const Jobs jobs(trail);
  for (const v1::Job::Tree tree : {v1::Job::TREE_AGENT, v1::Job::TREE_BASE}) {
    if (const StepRecords* failed = jobs.FailedSetup(tree)) return failed;
  }
  for (int i = 0; i < view.checks_size(); ++i) {
    const auto runs = jobs.Runs(v1::Job::TREE_BASE, i + 1);
    if (view.checks(i).base() != v1::CHECK_STATUS_PASSED && !runs.empty())
      return runs.back();
  }
  return nullptr;
}

}  // namespace

absl::StatusOr<Location> RepoApi::LocateAs(const std::string& named,
                                           const v1::AddedRepo& added) const {
  ASSIGN_OR_RETURN(const ConfigFile config, LoadConfig(gateway_.settings));
  return Location::Find(config, named, /*any_local=*/true,
                        [&added](const std::string&) { return added; });
}

absl::StatusOr<v1::SubmitResponse> RepoApi::InspectRepo(
    const v1::InspectRepoRequest& request, const v1::Caller& caller) {
  v1::AddedRepo added;
  *added.mutable_settings() = request.settings();
  ASSIGN_OR_RETURN(const Location location, LocateAs(request.repo(), added));
  added.set_repo(location.repo);
  RETURN_IF_ERROR(CheckAddedRepo(added));
  return SubmitTask(
      gateway_, scheduler_,
      SetupRequest("repo-inspect", "inspect the repository", location), caller,
      /*rerun_of=*/"", {.repo = &added});
}

absl::StatusOr<v1::SubmitResponse> RepoApi::AddRepo(
    const v1::AddRepoRequest& request, const v1::Caller& caller,
    const std::string& authorization) {
  v1::AddedRepo added;
  *added.mutable_sources() = request.sources();
  *added.mutable_settings() = request.settings();
  ASSIGN_OR_RETURN(const Location location, LocateAs(request.repo(), added));
  added.set_repo(location.repo);
  RETURN_IF_ERROR(CheckAddedRepo(added));
  ASSIGN_OR_RETURN(const std::optional<v1::AddedRepo> earlier,
                   gateway_.added.Find(added.repo()));
  RETURN_IF_ERROR(gateway_.peers.AcceptPin(RepoPin(added), authorization));
  absl::StatusOr<v1::SubmitResponse> task = SubmitTask(
      gateway_, scheduler_,
      SetupRequest("repo-setup", "set the repository up", location), caller);
  if (task.ok()) {
    LogInfo("repository added",
            {{"pin", RepoPinName(added.repo())}, {"admin", caller.name()}});
    return task;
  }
  const absl::Status undone = gateway_.peers.AcceptPin(
      RepoPin(earlier.value_or(Removed(added.repo()))), authorization);
  if (undone.ok()) return task;
  return Annotate(task.status(),
                  "the repository was added, but its set-up did not start");
}

absl::StatusOr<v1::ListReposResponse> RepoApi::ListRepos(
    const v1::ListReposRequest& request, const v1::Caller& /*caller*/) {
  std::string after;
  if (!absl::WebSafeBase64Unescape(request.page_token(), &after))
    return Invalid("page_token: is not from an earlier page");
  const int page_size = static_cast<int>(
      request.page_size() == 0 ? 50 : std::min(request.page_size(), 200U));
  ASSIGN_OR_RETURN(const auto entries, gateway_.added.List());
  v1::ListReposResponse response;
  for (const v1::ListReposResponse::Entry& entry : entries) {
    if (entry.repo() <= after) continue;
    if (response.repos_size() == page_size) {
      response.set_next_page_token(
          absl::WebSafeBase64Escape(response.repos().rbegin()->repo()));
      break;
    }
    *response.add_repos() = entry;
  }
  return response;
}

absl::StatusOr<v1::RemoveRepoResponse> RepoApi::RemoveRepo(
    const v1::RemoveRepoRequest& request, const v1::Caller& caller,
    const std::string& authorization) {
  // The name that ListRepos gives works even if it now leads elsewhere.
  ASSIGN_OR_RETURN(std::optional<v1::AddedRepo> added,
                   gateway_.added.Find(request.repo()));
  if (!added) {
    ASSIGN_OR_RETURN(const Location location, LocateAs(request.repo(), {}));
    ASSIGN_OR_RETURN(added, gateway_.added.Find(location.repo));
  }
  if (!added)
    return NotFound("repo: it is not added; see `agent-vault repo list`");
  RETURN_IF_ERROR(
      gateway_.peers.AcceptPin(RepoPin(Removed(added->repo())), authorization));
  LogInfo("repository removed",
          {{"pin", RepoPinName(added->repo())}, {"admin", caller.name()}});
  return v1::RemoveRepoResponse();
}

absl::Status AddSetupDetails(TaskReader& task, v1::Task& view) {
  const Trail& trail = task.trail();
  const v1::Source& source = trail.submission().source();
  if (!HasJobs(trail.submission()) || trail.is_exec() || trail.has_erasure() ||
      !IsAtRest(trail.state())) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const v1::Chore chore, task.Chore());
  if (chore.sets_up() == v1::Chore::SETS_UP_UNSPECIFIED)
    return absl::OkStatus();
  if (source.setup().plan_only() && view.has_setup())
    RETURN_IF_ERROR(AddSourcesFromSettings(task, *view.mutable_setup()));
  const StepRecords* failed = FirstFailedJob(trail, view);
  if (failed == nullptr) return absl::OkStatus();
  ASSIGN_OR_RETURN(
      const std::string log,
      task.OutputText(failed->result->commit.step_result().stderr()));
  view.set_stderr(log.substr(log.size() - std::min(log.size(), kLogEndBytes)));
  return absl::OkStatus();
}

}  // namespace agentvault::gateway
