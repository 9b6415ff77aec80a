#include "services/gateway/tasks/intake.h"

#include <algorithm>
#include <optional>

#include "absl/cleanup/cleanup.h"
#include "lib/access/ownership.h"
#include "lib/access/roles.h"
#include "lib/base/log.h"
#include "lib/base/status.h"
#include "lib/catalog/catalog.h"
#include "services/gateway/config/config.h"
#include "services/gateway/forge/forge.h"
#include "services/gateway/gate/declined.h"
#include "services/gateway/gate/subject.h"
#include "services/gateway/tasks/added_agents.h"
#include "services/gateway/tasks/memory.h"
#include "services/gateway/tasks/setup.h"
#include "services/gateway/tasks/source.h"
#include "services/gateway/tasks/submission.h"

namespace agentvault::gateway {
namespace {

v1::SubmitResponse ResponseFor(const std::string& task_id,
                               const std::string& chore) {
  v1::SubmitResponse response;
  response.set_task_id(task_id);
  response.set_chore(chore);
  return response;
}

class Intake {
 public:
  Intake(const Gateway& gateway, const v1::SubmitRequest& request,
         const v1::Caller& caller, const std::string& rerun_of)
      : gateway_(gateway),
        request_(request),
        caller_(caller),
        rerun_of_(rerun_of) {}

  // The task that an earlier copy of this request made, or an empty response.
  absl::StatusOr<v1::SubmitResponse> FindRepeat() const {
    if (request_.request_id().empty()) return v1::SubmitResponse();
    v1::FindTaskRequest find;
    find.set_request_key(RequestKey(request_, caller_));
    const absl::StatusOr<v1::TaskEntry> entry = gateway_.ledger.FindTask(find);
    if (absl::IsNotFound(entry.status())) return v1::SubmitResponse();
    RETURN_IF_ERROR(entry.status());
    ASSIGN_OR_RETURN(TaskReader earlier, gateway_.Read(entry->task_id()));
    ASSIGN_OR_RETURN(const bool same, IsSameRequest(request_, earlier));
    if (same) {
      return ResponseFor(entry->task_id(),
                         earlier.trail().submission().chore_name());
    }
    return Invalid("request_id: it was used for another task, ",
                   entry->task_id());
  }

  absl::StatusOr<v1::SubmitResponse> Accept(Inspected inspected) {
    ASSIGN_OR_RETURN(config_, LoadConfig(gateway_.settings));
    ASSIGN_OR_RETURN(task_, DescribeTask(request_, gateway_.settings.home));
    Location location;
    if (!request_.repo().empty()) {
      ASSIGN_OR_RETURN(location, Locate(inspected.repo));
      task_.set_repo(location.repo);
    }
    RETURN_IF_ERROR(CheckScope(caller_, task_));
    if (task_.has_chore()) {
      RETURN_IF_ERROR(
          AddPinnedMcpTools(gateway_.ledger, *task_.mutable_chore()));
    }

    absl::Cleanup remove = [this] { gateway_.sources.Remove(task_id_); };
    Draft draft = DraftSubmission(task_id_, request_, caller_, task_.chore());
    v1::Submission& submission = *draft.commit().mutable_submission();
    submission.set_rerun_of(rerun_of_);
    if (task_.has_chore())
      *submission.mutable_budget() = ToBudget(config_.budget().task());
    if (!request_.agent().empty())
      RETURN_IF_ERROR(AddAgent(inspected.agent, draft));
    if (!request_.repo().empty()) RETURN_IF_ERROR(AddSource(location, draft));
    // A note can repeat what an earlier task was told.
    task_.set_has_context(submission.has_context() || submission.has_memory());
    // With the executor down, the task can wait: each step is checked when it
    // comes.
    if (const absl::Status allowed = gateway_.peers.CheckTask(task_);
        !IsTransient(allowed)) {
      RETURN_IF_ERROR(allowed);
    }
    const absl::Status appended = gateway_.Append(std::move(draft));
    // After an outage, the task may be in the ledger all the same.
    if (appended.ok() || absl::IsUnavailable(appended))
      std::move(remove).Cancel();
    RETURN_IF_ERROR(appended);
    LogInfo("task submitted",
            {{"task_id", task_id_}, {"submitter", caller_.name()}});
    return ResponseFor(task_id_, task_.chore().name());
  }

 private:
  absl::StatusOr<Location> Locate(const v1::AddedRepo* as_added) const {
    const bool any_local =
        Authorize(caller_, "Gateway.Submit with any local repo").ok();
    if (as_added == nullptr)
      return gateway_.Locate(config_, request_.repo(), any_local);
    return Location::Find(config_, request_.repo(), any_local,
                          [as_added](const std::string&) { return *as_added; });
  }

  absl::Status AddAgent(const v1::Agent* inspected, Draft& draft) const {
    ASSIGN_OR_RETURN(const v1::Agent agent,
                     inspected != nullptr
                         ? *inspected
                         : FindAddedAgent(gateway_, request_.agent()));
    v1::AgentChoice& choice =
        *draft.commit().mutable_submission()->mutable_agent();
    choice.set_name(agent.name());
    choice.set_plan_only(inspected != nullptr);
    *choice.mutable_definition() = draft.AddBlob(ToStoredJson(agent));
    if (task_.chore().sets_up() == v1::Chore::SETS_UP_AGENT)
      return absl::OkStatus();
    v1::CheckAgentRequest check;
    check.set_name(agent.name());
    check.set_api(agent.api());
    // With the planner down, the task can wait: it is checked again when it
    // runs.
    const absl::Status fits = gateway_.peers.CheckAgent(check);
    return IsTransient(fits) ? absl::OkStatus() : Annotate(fits, "agent");
  }

  absl::Status AddSource(const Location& location, Draft& draft) const {
    const v1::Chore& chore = task_.chore();
    const absl::StatusOr<Source> fetched =
        Source::Fetch(gateway_, task_id_, location, request_,
                      {.diff = chore.reads_diff() && !task_.has_context(),
                       .guide = task_.has_chore() && !chore.scripted(),
                       .both_sides = HasTrials(chore)},
                      MaxRepoBytes(config_));
    if (!fetched.ok()) return Invalid("repo: ", fetched.status().message());
    v1::Submission& submission = *draft.commit().mutable_submission();
    if (!fetched->diff.empty()) {
      if (task_.has_context()) {
        return Invalid(
            "context: cannot be combined with a pull request, or with base and "
            "head, "
            "whose diff is the context");
      }
      *submission.mutable_context() = draft.AddBlob(fetched->diff);
    }
    if (task_.has_chore()) {
      submission.set_subject(KeyFor(
          caller_, SubjectOf(chore, request_.task(), fetched->destination)));
    }

    if (chore.memory()) {
      submission.set_memory_key(
          KeyFor(caller_, HashId({"memory\n", location.repo})));
      ASSIGN_OR_RETURN(const v1::Memory memory,
                       ReadMemory(gateway_, submission.memory_key()));
      *submission.mutable_memory() = draft.AddBlob(ToStoredJson(memory));
    }

    v1::RepoSettings settings = location.settings;
    settings.mutable_not_fetched()->Assign(fetched->not_fetched.begin(),
                                           fetched->not_fetched.end());
    if (chore.proposes_patch() && chore.needs_repo() && rerun_of_.empty()) {
      RETURN_IF_ERROR(AddDeclined(location, submission.subject(), settings));
    }
    v1::Source& source = *submission.mutable_source();
    if (const auto setup = SetupOf(task_, settings, location.is_added,
                                   !fetched->merge_base.empty())) {
      *source.mutable_setup() = *setup;
    }
    source.set_commit(fetched->commit);
    source.set_merge_base(fetched->merge_base);
    *source.mutable_url() = draft.AddBlob(location.repo);
    *source.mutable_destination() =
        draft.AddBlob(ToStoredJson(fetched->destination));
    *source.mutable_settings() = draft.AddBlob(ToStoredJson(settings));
    if (!fetched->guide.empty())
      *source.mutable_guide() = draft.AddBlob(fetched->guide);
    return absl::OkStatus();
  }

  absl::Status AddDeclined(const Location& location, const std::string& subject,
                           v1::RepoSettings& settings) const {
    RETURN_IF_ERROR(AddDeclinedKeys(gateway_, subject, settings));
    if (location.forge == v1::FORGE_UNSPECIFIED) return absl::OkStatus();
    const absl::StatusOr<std::vector<Pull>> pulls =
        gateway_.open_forge(location, {})->ListOpenPulls();
    if (!pulls.ok()) {
      return Invalid("repo: its pull requests cannot be listed: ",
                     pulls.status().message());
    }
    for (const Pull& pull : *pulls) {
      // A stranger must not be able to keep a fix away with a title.
      if (const std::string key = KeyInTitle(pull.title);
          !key.empty() && !pull.from_fork) {
        settings.add_declined(key);
        auto& unjudged = *settings.mutable_rejected_together();
        unjudged.erase(std::remove(unjudged.begin(), unjudged.end(), key),
                       unjudged.end());
      }
    }
    return absl::OkStatus();
  }

  const Gateway& gateway_;
  const v1::SubmitRequest& request_;
  const v1::Caller& caller_;
  const std::string& rerun_of_;
  const std::string task_id_ = NewUuid();
  ConfigFile config_;
  v1::CheckTaskRequest task_;
};

}  // namespace

absl::StatusOr<v1::SubmitResponse> SubmitTask(const Gateway& gateway,
                                              Scheduler& scheduler,
                                              const v1::SubmitRequest& request,
                                              const v1::Caller& caller,
                                              const std::string& rerun_of,
                                              Inspected inspected) {
  RETURN_IF_ERROR(CheckSubmitRequest(request));
  Intake intake(gateway, request, caller, rerun_of);
  absl::StatusOr<v1::SubmitResponse> task = intake.FindRepeat();
  if (!task.ok() || !task->task_id().empty()) return task;
  ASSIGN_OR_RETURN(const Scheduler::Place place, scheduler.Reserve());
  task = intake.Accept(inspected);
  // Two copies of the request raced, and the other won.
  if (absl::IsAlreadyExists(task.status())) return intake.FindRepeat();
  if (task.ok()) scheduler.Enqueue(task->task_id());
  return task;
}

absl::StatusOr<std::string> TakeIn(const Gateway& gateway, Scheduler& scheduler,
                                   const v1::SubmitRequest& request,
                                   const v1::Caller& caller,
                                   const std::string& rerun_of) {
  ASSIGN_OR_RETURN(const v1::SubmitResponse task,
                   SubmitTask(gateway, scheduler, request, caller, rerun_of));
  return task.task_id();
}

}  // namespace agentvault::gateway
