#ifndef SERVICES_GATEWAY_TASKS_REPO_API_H_
#define SERVICES_GATEWAY_TASKS_REPO_API_H_

#include <string>

#include "absl/status/statusor.h"
#include "agentvault/v1/gateway.pb.h"
#include "services/gateway/gateway.h"
#include "services/gateway/tasks/scheduler.h"

namespace agentvault::gateway {

// The RPCs behind `agent-vault repo`. gateway.proto documents each. Its callers
// have been admitted already. Thread-safe.
//
// `authorization` is the caller's own header. An executor signs a pin only for
// an admin's token, so a gateway alone cannot give a fetch its sources.
class RepoApi {
 public:
  // Both must outlive it.
  RepoApi(const Gateway& gateway, Scheduler& scheduler)
      : gateway_(gateway), scheduler_(scheduler) {}

  absl::StatusOr<v1::SubmitResponse> InspectRepo(
      const v1::InspectRepoRequest& request, const v1::Caller& caller);
  absl::StatusOr<v1::SubmitResponse> AddRepo(const v1::AddRepoRequest& request,
                                             const v1::Caller& caller,
                                             const std::string& authorization);
  absl::StatusOr<v1::ListReposResponse> ListRepos(
      const v1::ListReposRequest& request, const v1::Caller& caller);
  absl::StatusOr<v1::RemoveRepoResponse> RemoveRepo(
      const v1::RemoveRepoRequest& request, const v1::Caller& caller,
      const std::string& authorization);

 private:
  // Where `named` would be if it were added as `added`.
  absl::StatusOr<Location> LocateAs(const std::string& named,
                                    const v1::AddedRepo& added) const;

  const Gateway& gateway_;
  Scheduler& scheduler_;
};

// For a finished task of `repo add`, whose client may reach only the gateway:
// adds the sources that its settings name, and in `stderr` the end of the log
// of the first job that failed.
absl::Status AddSetupDetails(TaskReader& task, v1::Task& view);

}  // namespace agentvault::gateway

#endif  // SERVICES_GATEWAY_TASKS_REPO_API_H_
