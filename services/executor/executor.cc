#include "services/executor/executor.h"

#include <algorithm>
#include <span>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "lib/base/log.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/catalog/catalog.h"
#include "lib/rpc/metrics.h"
#include "services/executor/warden/layout.h"

namespace agentvault::executor {
namespace {

constexpr Metric kStepSeconds = {"step_seconds", "Time that a step ran for."};

constexpr const char* kPackFile = "/home/agent/.source.pack";
// The commit is $1.
constexpr const char* kUnpack = R"(
git init -q .
git index-pack --stdin < /home/agent/.source.pack > /dev/null
rm -f /home/agent/.source.pack
echo "$1" > .git/shallow
git checkout -q -B main "$1")";

}  // namespace

Executor::Executor(LedgerApi& ledger, KeyFile key, Policy policy,
                   std::unique_ptr<Backend> backend,
                   std::unique_ptr<Spool> spool)
    : ledger_(ledger),
      key_(std::move(key)),
      policy_(std::move(policy)),
      backend_(std::move(backend)),
      spool_(std::move(spool)),
      pins_(ledger_, key_),
      admission_(policy_.file().host().free_disk_mib_per_step()),
      pool_(*backend_),
      readiness_(ledger_, key_, policy_, *backend_, pins_, pool_),
      maintenance_([this](const std::stop_token& stop) { Maintain(stop); }) {}

void Executor::Maintain(const std::stop_token& stop) {
  Backoff backoff(std::chrono::seconds(2));
  while (!(spool_->Flush().ok() && readiness_.WarmUp().ok())) {
    if (!backoff.Wait(stop)) return;
  }
  for (uint64_t tick = 1; SleepFor(stop, std::chrono::seconds(1)); ++tick) {
    spool_->Flush().IgnoreError();
    if (tick % 30 != 0) continue;
    // In case a gateway never said that a task had ended.
    for (const std::string& task_id : pool_.tasks()) {
      TaskReader task(ledger_, task_id);
      if (task.Refresh().ok() && task.trail().seal() != nullptr)
        pool_.Release(task_id);
    }
  }
}

absl::StatusOr<std::string> Executor::RunStep(
    const v1::RunStepRequest::Run& request, StepPeer& peer) {
  if (stopping_) return Unavailable("the executor is stopping");
  if (const std::scoped_lock lock(mutex_);
      !intents_in_hand_.insert(request.intent()).second) {
    return Unavailable("the executor is still busy with this step");
  }
  const absl::Cleanup put_down = [&] {
    const std::scoped_lock lock(mutex_);
    intents_in_hand_.erase(request.intent());
  };
  // This very step's result could be in there.
  RETURN_IF_ERROR(spool_->Flush());
  TaskReader task(ledger_, request.task_id());
  RETURN_IF_ERROR(task.Refresh());
  const StepRecords* step = task.trail().FindStep(request.intent());
  if (step == nullptr) return NotFound("the task has no such intent");
  if (step->result != nullptr) return step->result->id;
  if (step->start != nullptr) {
    return absl::AbortedError("the executor that started the step was lost");
  }
  return RunIntent(task, *step, peer);
}

absl::StatusOr<std::string> Executor::RunIntent(TaskReader& task,
                                                const StepRecords& step,
                                                StepPeer& peer) {
  Job job{task, step, peer, {}, {}, {}};
  ASSIGN_OR_RETURN(job.order, StepOrder::Read(task, step));
  ASSIGN_OR_RETURN(const Profile profile,
                   policy_.ProfileFor(job.order.chore,
                                      task.trail().submission().timeout_ms()));
  job.order.run.set_timeout_ms(profile.limits.timeout_ms());
  ASSIGN_OR_RETURN(const HostFacts host, readiness_.Connect());
  ASSIGN_OR_RETURN(job.spec, readiness_.SpecFor(profile));

  job.start.set_backend(backend_->name());
  job.start.set_image_digest(job.spec.image_digest);
  job.start.set_policy_hash(policy_.hash());
  job.start.set_profile(profile.name);
  *job.start.mutable_limits() = profile.limits;
  job.start.mutable_unenforced()->Assign(host.unenforced.begin(),
                                         host.unenforced.end());
  job.start.add_soft("disk");

  ASSIGN_OR_RETURN(const std::optional<PolicyBlock> block, Screen(job));
  if (!block) return RunInSandbox(job, host);
  ASSIGN_OR_RETURN(StepRecorder recorder, RecordStart(job));
  return recorder.Refuse(*block);
}

absl::StatusOr<std::optional<PolicyBlock>> Executor::Screen(Job& job) {
  const Screening screening = policy_.Screen(job.order.script);
  job.start.mutable_flags()->Assign(screening.flags.begin(),
                                    screening.flags.end());
  for (const std::optional<Pinnable>& actual :
       {std::optional(readiness_.ImageOf(job.spec)), job.order.tool}) {
    if (!actual) continue;
    ASSIGN_OR_RETURN(const std::string pinned, pins_.PinnedHash(*actual));
    if (pinned == actual->hash) continue;
    return PolicyBlock{
        v1::BLOCK_CLASS_TOOL_POISONING,
        pinned.empty() ? "use the unpinned" : "use the changed", actual->name,
        absl::StrCat("pinned ", pinned.empty() ? "nothing" : pinned,
                     ", actual ", actual->hash,
                     "; see `agent-vault tools pin`")};
  }
  if (screening.refused_by.empty()) return std::nullopt;
  return PolicyBlock{
      screening.block_class, "run", job.order.script.substr(0, 4096),
      "the policy's pattern '" + screening.refused_by + "' refuses it"};
}

absl::StatusOr<std::string> Executor::RunInSandbox(Job& job,
                                                   const HostFacts& host) {
  ASSIGN_OR_RETURN(*job.start.mutable_self_test(),
                   readiness_.SelfTestFor(job.spec));
  ASSIGN_OR_RETURN(const Admission::Ticket room,
                   admission_.Admit(job.spec.limits.memory_mib(),
                                    HostRoom::Measure(host.storage)));
  ASSIGN_OR_RETURN(const std::shared_ptr<Workspace> workspace,
                   WorkspaceFor(job.task));
  const std::scoped_lock lock(workspace->in_use);
  RETURN_IF_ERROR(Fill(*workspace, job));
  ASSIGN_OR_RETURN(std::unique_ptr<Session> session,
                   pool_.Take(*workspace, job.spec));
  const absl::Cleanup discard = [&] { pool_.Discard(std::move(session)); };
  if (job.start.profile() == "default") pool_.KeepSpare(job.spec);
  {
    ASSIGN_OR_RETURN(const std::string context,
                     job.task.Blob(job.task.trail().submission().context()));
    RETURN_IF_ERROR(session->SendFile(warden::kContextFile, context));
  }
  if (stopping_ || job.peer.wish() != StepPeer::Wish::kGoOn) {
    return Unavailable("the step was called off before it started");
  }

  ASSIGN_OR_RETURN(StepRecorder recorder, RecordStart(job));
  const Clock::time_point began = Clock::now();
  Transcript transcript = session->Run(
      job.order.run,
      {.on_attempt =
           [&](const warden::Attempt& attempt) { recorder.Add(attempt); },
       .on_tick =
           [&] {
             recorder.SignSettled();
             return stopping_ || job.peer.wish() != StepPeer::Wish::kGoOn;
           }});
  ObserveSince(kStepSeconds, began);
  // Nothing of a lost sandbox may still be running when the step is called
  // over.
  if (!transcript.finished.ok()) session.reset();
  const bool cancelled = job.peer.wish() == StepPeer::Wish::kCancel;
  absl::StatusOr<std::string> result = recorder.Finish(
      std::move(transcript),
      cancelled ? v1::OUTCOME_CANCELLED : v1::OUTCOME_INTERRUPTED);
  if (job.task.trail().is_exec() || cancelled) {
    pool_.Release(job.task.task_id());
  } else if (!stopping_) {
    pool_.StartAhead(*workspace, job.spec);
  }
  return result;
}

absl::StatusOr<std::shared_ptr<Workspace>> Executor::WorkspaceFor(
    const TaskReader& task) {
  if (auto workspace = pool_.Find(task.task_id())) return workspace;
  const Trail& trail = task.trail();
  if (std::ranges::any_of(
          std::span(trail.steps()).subspan(trail.first_live_step()),
          [](const StepRecords& step) {
            return step.start != nullptr &&
                   step.outcome() != v1::OUTCOME_REFUSED;
          })) {
    return absl::OutOfRangeError(
        "the task's files were lost with their executor");
  }
  return pool_.Assign(task.task_id());
}

// The repository is unpacked by a sandbox of its own, so its files belong to
// the agent, and nothing on the host ever reads them.
absl::Status Executor::Fill(Workspace& workspace, Job& job) {
  const v1::Submission& submission = job.task.trail().submission();
  if (workspace.filled || !submission.has_source()) return absl::OkStatus();
  // Half a repository must not be found by the next try.
  absl::Cleanup abandon = [&] { pool_.Release(job.task.task_id()); };
  ASSIGN_OR_RETURN(std::unique_ptr<Session> session,
                   pool_.Take(workspace, job.spec));
  const absl::Cleanup discard = [&] { pool_.Discard(std::move(session)); };
  pool_.StartAhead(workspace, job.spec);
  for (uint64_t size = 0;;) {
    ASSIGN_OR_RETURN(const std::string piece, job.peer.ReadSource());
    if (piece.empty()) break;
    if ((size += piece.size()) >> 20 >= job.spec.limits.disk_mib()) {
      return Invalid("the repository is larger than the profile's ",
                     job.spec.limits.disk_mib(), " MiB of disk");
    }
    RETURN_IF_ERROR(session->SendFile(kPackFile, piece));
  }
  warden::Run run;
  for (const char* argument : {"sh", "-ec", kUnpack, "unpack"})
    run.add_arguments(argument);
  run.add_arguments(submission.source().commit());
  run.set_timeout_ms(600'000);
  const Transcript transcript = session->Run(
      run, {.on_tick = [&] {
        return stopping_ || job.peer.wish() != StepPeer::Wish::kGoOn;
      }});
  RETURN_IF_ERROR(transcript.finished.status());
  if (transcript.finished->cause() == warden::Finished::CAUSE_KILLED) {
    return Unavailable("the step was called off before it started");
  }
  if (!transcript.finished->has_exit_code() ||
      transcript.finished->exit_code() != 0) {
    return Invalid("the repository cannot be unpacked: ",
                   OneLine(transcript.errors));
  }
  std::move(abandon).Cancel();
  workspace.filled = true;
  return absl::OkStatus();
}

// Not spooled: no step runs until the ledger has said that it is on the record,
// and that no other executor has started it.
absl::StatusOr<StepRecorder> Executor::RecordStart(Job& job) {
  Draft draft(job.task.task_id(), {job.step.intent->id});
  *draft.commit().mutable_step_start() = job.start;
  const auto started = ledger_.Append(std::move(draft).Sign(key_.Current()));
  if (absl::IsFailedPrecondition(started.status())) {
    return absl::AbortedError(started.status().message());
  }
  RETURN_IF_ERROR(started.status());
  LogInfo("step started", {{"task_id", job.task.task_id()}});
  job.peer.Started(started->id());
  return StepRecorder(*spool_, key_, job.task.task_id(), job.step.intent->id);
}

absl::StatusOr<v1::AcceptPinResponse> Executor::AcceptPin(
    const v1::AcceptPinRequest& request, const std::string& admin) {
  Pinnable actual{request.name(), request.hash()};
  if (absl::StartsWith(request.name(), "tool/")) {
    ASSIGN_OR_RETURN(const auto tool,
                     ParseJsonAs<v1::Tool>(request.definition()));
    if (!IsName(tool.name()) || PinName(tool) != actual.name ||
        ToolHash(tool) != actual.hash) {
      return Invalid("definition: it does not have this name and hash");
    }
    actual.definition = ToStoredJson(tool);
  } else if (const v1::ExecutorStatus now = readiness_.status();
             !now.images().contains(actual.name) ||
             now.images().at(actual.name) != actual.hash) {
    return Invalid("no image of the policy's has this name and hash now");
  }
  v1::AcceptPinResponse response;
  ASSIGN_OR_RETURN(*response.mutable_commit(), pins_.Accept(actual, admin));
  return response;
}

}  // namespace agentvault::executor
