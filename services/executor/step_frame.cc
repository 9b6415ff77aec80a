#include "services/executor/step_frame.h"

#include <utility>

#include "lib/base/log.h"
#include "lib/base/status.h"
#include "lib/task/jobs.h"

namespace agentvault::executor {

ExecutorBlock PinMismatch(const Pinnable& actual, const std::string& pinned) {
  return {
      v1::BLOCK_CLASS_TOOL_POISONING,
      pinned.empty() ? "use the unpinned" : "use the changed", actual.name,
      absl::StrCat("pinned ", pinned.empty() ? "nothing" : pinned, ", actual ",
                   actual.hash, "; see `agent-vault tools pin`")};
}

absl::Status StepFrame::ChooseSandbox(const std::string& chore,
                                      const std::string& repo) {
  ASSIGN_OR_RETURN(host, shared.readiness.Connect());
  const v1::Submission& submission = task.trail().submission();
  ASSIGN_OR_RETURN(const Profile profile,
                   shared.policy.ProfileFor(
                       chore, step.is_job() ? 0 : submission.timeout_ms(), repo,
                       HasJobs(submission)));
  ASSIGN_OR_RETURN(spec, shared.readiness.SpecFor(profile));
  start.set_backend(shared.backend->name());
  start.set_image_digest(spec.image_digest);
  start.set_policy_hash(shared.policy.hash());
  start.set_profile(profile.name);
  *start.mutable_limits() = spec.limits;
  start.mutable_unenforced()->Assign(host.unenforced.begin(),
                                     host.unenforced.end());
  start.add_soft("disk");
  return absl::OkStatus();
}

absl::StatusOr<std::optional<ExecutorBlock>> StepFrame::CheckPin(
    const Pinnable& actual) {
  ASSIGN_OR_RETURN(const std::string pinned, shared.pins.PinnedHash(actual));
  if (pinned == actual.hash) return std::nullopt;
  return PinMismatch(actual, pinned);
}

absl::Status StepFrame::UseEnvironment(const std::string& name) {
  if (name.empty()) return absl::OkStatus();
  const std::optional<std::string> volume =
      shared.environments.UseUnchecked(name, task.task_id());
  if (!volume) {
    return absl::OutOfRangeError(
        "the task's environment was lost with its executor");
  }
  spec.environment = *volume;
  start.set_environment(name);
  return absl::OkStatus();
}

absl::Status StepFrame::UseAgent() {
  const StepRecords* plan = Jobs(task.trail()).Plan(v1::Job::TREE_AGENT);
  if (plan == nullptr) return absl::OkStatus();
  const std::string& name = plan->job_result().environment();
  const std::optional<std::string> volume =
      shared.environments.UseUnchecked(name, task.task_id());
  if (!volume)
    return absl::OutOfRangeError("the task's agent was lost with its executor");
  spec.agent = *volume;
  spec.setup.set_traps_programs(true);
  start.set_agent(name);
  return absl::OkStatus();
}

void StepFrame::AllowProfiles(const std::vector<std::string>& profiles) {
  start.mutable_egress()->Assign(profiles.begin(), profiles.end());
  for (const std::string& name : shared.policy.secrets().NamesIn(profiles))
    start.add_secrets(name);
}

absl::StatusOr<Admission::Ticket> StepFrame::Admit() {
  ASSIGN_OR_RETURN(*start.mutable_self_test(),
                   shared.readiness.SelfTestFor(spec));
  return shared.admission.Admit(spec.limits.memory_mib(),
                                HostCapacity::Measure(host.storage));
}

absl::StatusOr<StepRecorder> StepFrame::RecordStart(WorkspaceHistory* history) {
  ASSIGN_OR_RETURN(BaseBlocks base_blocks, BaseBlocks::For(task, step, start));
  Draft draft(task.task_id(), {step.intent->id});
  *draft.commit().mutable_step_start() = start;
  if (!trifecta_reason.empty()) {
    *draft.commit().mutable_step_start()->mutable_trifecta_waiver() =
        draft.AddBlob(trifecta_reason);
  }
  const v1::AppendRequest request = std::move(draft).Sign(shared.key.Current());
  if (history != nullptr) history->Add(HashId({request.commit().data()}));
  const auto started = shared.ledger.Append(request);
  if (absl::IsFailedPrecondition(started.status())) {
    return absl::AbortedError(started.status().message());
  }
  RETURN_IF_ERROR(started.status());
  LogInfo("step started", {{"task_id", task.task_id()}});
  peer.Started(started->id());
  return StepRecorder(*shared.spool, shared.key, shared.policy, task.task_id(),
                      step.intent->id, std::move(base_blocks));
}

absl::StatusOr<std::string> StepFrame::Refuse(const ExecutorBlock& block) {
  ASSIGN_OR_RETURN(StepRecorder recorder, RecordStart());
  return recorder.Refuse(block);
}

Transcript StepFrame::Watch(Session& session, warden::Run run,
                            const std::optional<EgressGrants>& grants,
                            StepRecorder& recorder, StepProducts& products,
                            RunHooks hooks) {
  Journal journal(shared.ledger, shared.key, masker(), task.task_id(),
                  step.intent->id);
  Proxy proxy(shared.policy, shared.authority, grants.value_or(EgressGrants()),
              journal);
  hooks.on_attempt = [&](const warden::Attempt& attempt) {
    recorder.Add(attempt);
  };
  hooks.on_tick = [&, more = hooks.on_tick] {
    recorder.RecordSettled();
    recorder.AddFromProxy(journal.TakeBlocks());
    return (more && more()) || MustEnd();
  };
  if (grants) {
    hooks.on_connection = std::bind_front(&Proxy::Serve, &proxy);
    for (const std::string& entry : proxy.Environment())
      run.add_environment(entry);
  }
  const Clock::time_point began = Clock::now();
  Transcript transcript = session.Run(run, hooks);
  ObserveSince(kStepSeconds, began);
  recorder.AddFromProxy(journal.TakeBlocks());
  products.exchanges = journal.TakeExchanges();
  return transcript;
}

v1::Outcome StepFrame::OutcomeIfKilled() const {
  return peer.state() == StepPeer::State::kCancelled ? v1::OUTCOME_CANCELLED
                                                     : v1::OUTCOME_INTERRUPTED;
}

}  // namespace agentvault::executor
