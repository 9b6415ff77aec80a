#include "services/executor/executor.h"

#include <algorithm>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "lib/base/log.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/catalog/catalog.h"
#include "lib/catalog/mcp_tools.h"
#include "lib/rpc/metrics.h"
#include "services/executor/inputs.h"
#include "services/executor/repository.h"
#include "services/executor/warden/layout.h"

namespace agentvault::executor {
namespace {

constexpr Metric kStepSeconds = {"step_seconds", "Time that a step ran for."};
constexpr Metric kReady = {"executor_ready", "1 while steps can run here."};
constexpr Metric kTasks = {"executor_tasks", "Tasks whose files are here."};

// Unpacking is our own command, and a step's share would make it slow.
constexpr uint64_t kUnpackCpuMillis = 2000;

// Nothing that the server wrote is kept, so no changed text reaches the model.
void CheckMcpTools(const StepOrder& order, Transcript& transcript,
                   StepRecorder& recorder) {
  if (!order.tool || !transcript.finished.ok() ||
      transcript.finished->exit_code() != kMcpToolsChanged)
    return;
  const std::string actual(absl::StripAsciiWhitespace(transcript.output));
  transcript.output.clear();
  transcript.errors =
      "The server's tools are not the pinned ones, so nothing that it says is "
      "used.";
  transcript.finished->clear_stdout();
  transcript.finished->clear_stderr();
  recorder.AddFromPolicy({v1::BLOCK_CLASS_TOOL_POISONING, "use the changed",
                          order.tool->name,
                          absl::StrCat("pinned ", order.tool->hash, ", actual ",
                                       IsHashId(actual) ? actual : "unknown",
                                       "; see `agent-vault tools pin`")});
}

}  // namespace

Executor::Executor(const Settings& settings, LedgerApi& ledger, Parts parts)
    : ledger_(ledger),
      key_(std::move(parts.key)),
      policy_(std::move(parts.policy)),
      authority_(std::move(parts.authority)),
      relay_chat_(std::move(parts.relay_chat)),
      held_patches_(settings.home / "executor/held"),
      data_(settings.DataDirectory()),
      backend_(std::move(parts.backend)),
      spool_(std::move(parts.spool)),
      pins_(ledger_, key_),
      admission_(policy_.file().host().free_disk_mib_per_step(),
                 settings.sandbox_memory_mib),
      pool_(*backend_),
      readiness_(ledger_, key_, policy_, *backend_, pins_, pool_,
                 ShippedDigest(settings, backend_->name())),
      maintenance_([this](const std::stop_token& stop) { Maintain(stop); }) {}

void Executor::Maintain(const std::stop_token& stop) {
  Backoff backoff(std::chrono::seconds(2));
  while (!(spool_->Flush().ok() && readiness_.WarmUp().ok())) {
    if (!backoff.Wait(stop)) return;
  }
  for (uint64_t tick = 1; SleepFor(stop, std::chrono::seconds(1)); ++tick) {
    spool_->Flush().IgnoreError();
    if (draining_ || tick % 30 == 0) ReleaseFinishedTasks();
  }
}

// In case no gateway said that a task had ended, or had moved.
void Executor::ReleaseFinishedTasks() {
  for (const std::string& task_id : pool_.tasks()) {
    const std::shared_ptr<Workspace> workspace = pool_.Find(task_id);
    TaskReader task(ledger_, task_id);
    if (task.Refresh().ok() && workspace && workspace == pool_.Find(task_id) &&
        (IsAtRest(task.trail().state()) ||
         !workspace->lineage->IsCurrent(task.trail()))) {
      pool_.Release(task_id);
    }
  }
}

absl::Status Executor::Problem() {
  const v1::ExecutorStatus status = readiness_.status();
  if (!status.problem().empty()) return Unavailable(status.problem());
  return status.has_self_test()
             ? absl::OkStatus()
             : Unavailable("it has not tested its sandbox yet");
}

void Executor::ReportMetrics() {
  Declare(kStepSeconds);
  SetGauge(kReady, Problem().ok() ? 1 : 0);
  SetGauge(kTasks, static_cast<double>(pool_.tasks().size()));
}

bool Executor::Drain() {
  draining_ = true;
  if (const std::scoped_lock lock(mutex_); !intents_in_hand_.empty())
    return false;
  return pool_.tasks().empty() && spool_->Flush().ok();
}

absl::Status Executor::CheckRoom() {
  if (draining_) return Unavailable("the executor is stopping");
  RETURN_IF_ERROR(Problem());
  ASSIGN_OR_RETURN(const Profile profile, policy_.ProfileFor(""));
  ASSIGN_OR_RETURN(const HostFacts host, readiness_.Connect());
  return admission_
      .Admit(profile.limits.memory_mib(), HostRoom::Measure(host.storage))
      .status();
}

v1::Room Executor::GetRoom(const std::string& task_id) {
  v1::Room room;
  room.set_takes_tasks(CheckRoom().ok());
  room.set_tasks(pool_.tasks().size());
  if (const std::shared_ptr<Workspace> workspace = pool_.Find(task_id)) {
    TaskReader task(ledger_, task_id);
    room.set_holds_task(!task.Refresh().ok() ||
                        workspace->lineage->IsCurrent(task.trail()));
  }
  return room;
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
  if (draining_ && pool_.Find(request.task_id()) == nullptr)
    return Unavailable("the executor is stopping");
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
  Job job{task, step, peer, {}, {}, {}, {}};
  ASSIGN_OR_RETURN(job.order, StepOrder::Read(task, step));
  ASSIGN_OR_RETURN(const Profile profile,
                   policy_.ProfileFor(job.order.chore,
                                      task.trail().submission().timeout_ms(),
                                      job.order.task.repo()));
  if (!step.makes_patch()) {
    job.order.run.set_timeout_ms(profile.limits.timeout_ms());
    job.order.run.add_environment(absl::StrCat(
        "AGENT_VAULT_STEP_SECONDS=", profile.limits.timeout_ms() / 1000));
  }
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
  job.start.mutable_limits()->set_timeout_ms(job.order.run.timeout_ms());
  job.start.set_manifests_only(job.order.is_fetch());

  ASSIGN_OR_RETURN(const std::optional<ExecutorBlock> block, Screen(job));
  if (!block) return RunInSandbox(job, host);
  ASSIGN_OR_RETURN(StepRecorder recorder, RecordStart(job));
  return recorder.Refuse(*block);
}

absl::StatusOr<std::optional<ExecutorBlock>> Executor::Screen(Job& job) {
  const Screening screening = policy_.Screen(job.order.script);
  job.start.mutable_flags()->Assign(screening.flags.begin(),
                                    screening.flags.end());
  for (const std::optional<Pinnable>& actual :
       {std::optional(readiness_.ImageOf(job.spec)), job.order.tool}) {
    if (!actual) continue;
    ASSIGN_OR_RETURN(const std::string pinned, pins_.PinnedHash(*actual));
    if (pinned == actual->hash) continue;
    return ExecutorBlock{
        v1::BLOCK_CLASS_TOOL_POISONING,
        pinned.empty() ? "use the unpinned" : "use the changed", actual->name,
        absl::StrCat("pinned ", pinned.empty() ? "nothing" : pinned,
                     ", actual ", actual->hash,
                     "; see `agent-vault tools pin`")};
  }
  if (!screening.refused_by.empty()) {
    return ExecutorBlock{
        screening.block_class, "run", job.order.script.substr(0, 4096),
        "the policy's pattern '" + screening.refused_by + "' refuses it"};
  }
  if (job.step.makes_patch()) return std::nullopt;

  const std::optional<v1::PlannedStep>& standard = job.order.standard;
  const absl::StatusOr<Access> access = AccessFor(
      policy_.file(), job.order.task, standard ? &*standard : nullptr);
  if (!access.ok()) {
    const bool changed = absl::IsPermissionDenied(access.status());
    return ExecutorBlock{changed ? v1::BLOCK_CLASS_TOOL_POISONING
                                 : v1::BLOCK_CLASS_NETWORK_EXFIL,
                         "use the egress of", job.order.chore,
                         std::string(access.status().message())};
  }
  job.access = *access;
  job.start.mutable_egress()->Assign(access->profiles.begin(),
                                     access->profiles.end());
  for (const std::string& name : policy_.secrets().NamesIn(access->profiles)) {
    job.start.add_secrets(name);
  }
  return std::nullopt;
}

Doors Executor::DoorsOf(const Job& job) const {
  if (!job.order.calls_model) return {job.access.profiles, nullptr};
  v1::RelayChatRequest about;
  about.set_task_id(job.task.task_id());
  about.set_intent(job.step.intent->id);
  return {job.access.profiles,
          [this, about](const std::string& body, const std::stop_token& stop) {
            v1::RelayChatRequest request = about;
            request.set_body(body);
            return relay_chat_(request, stop);
          }};
}

absl::Status Executor::SendInputs(Session& session, Job& job, bool has_doors) {
  if (job.step.makes_patch()) {
    return SendPack(
        session, [&job] { return job.peer.ReadSource(); },
        job.spec.limits.disk_mib());
  }
  if (has_doors) {
    RETURN_IF_ERROR(session.SendFile(warden::kProxyCaFile, authority_.pem()));
  }
  return SendTaskInputs(session, job.task, job.order,
                        policy_.secrets().masker(), data_, job.start);
}

// Masking would change the bytes that a person approves, so a patch is whole or
// absent.
absl::Status Executor::TakePatch(const Job& job, Transcript& transcript,
                                 StepProducts& products) const {
  if (!transcript.finished.ok()) return absl::OkStatus();
  warden::Finished& finished = *transcript.finished;
  std::string patch =
      std::exchange(transcript.output, {}) + finished.stdout().data();
  const bool made = finished.has_exit_code() && finished.exit_code() == 0;
  finished.mutable_stdout()->clear_data();
  if (!made) return absl::OkStatus();

  const std::string binaries =
      std::exchange(transcript.errors, {}) + finished.stderr().data();
  const bool whole =
      finished.stdout().dropped_bytes() + finished.stderr().dropped_bytes() ==
      0;
  finished.clear_stdout();
  finished.clear_stderr();
  if (!whole) {
    finished.set_exit_code(1);
    transcript.errors =
        "the patch is larger than the policy's output_head_kib and "
        "output_tail_kib\n";
    return absl::OkStatus();
  }
  if (const Masker& masker = policy_.secrets().masker();
      !masker.Finds(patch) && !masker.Finds(binaries)) {
    products.patch = std::move(patch);
    return absl::OkStatus();
  }
  products.held_patch = held_patches_ / (job.task.task_id() + ".patch");
  RETURN_IF_ERROR(MakeDirectories(held_patches_));
  return WriteFile(products.held_patch, patch);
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
  const bool has_doors = !job.access.profiles.empty() || job.order.calls_model;
  RETURN_IF_ERROR(SendInputs(*session, job, has_doors));
  if (stopping_ || job.peer.wish() != StepPeer::Wish::kGoOn) {
    return Unavailable("the step was called off before it started");
  }

  ASSIGN_OR_RETURN(StepRecorder recorder,
                   RecordStart(job, workspace->lineage.get()));
  Journal journal(ledger_, key_, policy_.secrets().masker(), job.task.task_id(),
                  job.step.intent->id);
  Proxy proxy(policy_, authority_, DoorsOf(job), journal);
  RunHooks hooks{
      .on_attempt =
          [&](const warden::Attempt& attempt) { recorder.Add(attempt); },
      .on_tick =
          [&] {
            recorder.SignSettled();
            recorder.AddFromProxy(journal.TakeBlocks());
            return stopping_ || job.peer.wish() != StepPeer::Wish::kGoOn;
          }};
  if (has_doors) {
    hooks.on_connection = std::bind_front(&Proxy::Serve, &proxy);
    for (const std::string& entry : proxy.Environment()) {
      job.order.run.add_environment(entry);
    }
  }

  const Clock::time_point began = Clock::now();
  Transcript transcript = session->Run(job.order.run, hooks);
  ObserveSince(kStepSeconds, began);
  recorder.AddFromProxy(journal.TakeBlocks());
  if (job.order.calls_mcp) CheckMcpTools(job.order, transcript, recorder);
  StepProducts products{.exchanges = journal.TakeExchanges()};
  if (job.step.makes_patch()) {
    RETURN_IF_ERROR(TakePatch(job, transcript, products));
  }
  // Nothing of a lost sandbox may still be running when the step is called
  // over.
  if (!transcript.finished.ok()) session.reset();
  const bool cancelled = job.peer.wish() == StepPeer::Wish::kCancel;
  absl::StatusOr<std::string> result = recorder.Finish(
      std::move(transcript), std::move(products),
      cancelled ? v1::OUTCOME_CANCELLED : v1::OUTCOME_INTERRUPTED);
  if (job.task.trail().is_exec() || cancelled) {
    pool_.Release(job.task.task_id());
  } else if (!stopping_ && !job.step.makes_patch()) {
    pool_.StartAhead(*workspace, job.spec);
  }
  return result;
}

absl::StatusOr<std::shared_ptr<Workspace>> Executor::WorkspaceFor(
    const TaskReader& task) {
  const Trail& trail = task.trail();
  if (auto workspace = pool_.Find(task.task_id());
      workspace && workspace->lineage->IsCurrent(trail)) {
    return workspace;
  }
  pool_.Release(task.task_id());
  auto fresh = std::make_unique<Lineage>(trail.first_live_step());
  if (fresh->IsCurrent(trail))
    return pool_.Assign(task.task_id(), std::move(fresh));
  return absl::OutOfRangeError(
      "the task's files were lost with their executor");
}

absl::Status Executor::Fill(Workspace& workspace, Job& job) {
  const v1::Submission& submission = job.task.trail().submission();
  const auto wanted = job.order.is_fetch() ? Workspace::Content::kManifests
                                           : Workspace::Content::kAll;
  if (workspace.content > wanted) {
    return Precondition(
        "a fetch step cannot run once the whole repository is there");
  }
  if (workspace.content == wanted || !submission.has_source()) {
    return absl::OkStatus();
  }
  // Half a repository must not be found by the next try.
  absl::Cleanup abandon = [&] { pool_.Release(job.task.task_id()); };
  ASSIGN_OR_RETURN(std::optional<std::string> first, job.peer.ReadSource());
  SandboxSpec roomy = job.spec;
  roomy.limits.set_cpu_millis(
      std::max<uint64_t>(roomy.limits.cpu_millis(), kUnpackCpuMillis));
  ASSIGN_OR_RETURN(std::unique_ptr<Session> session,
                   IsLargePack(*first) ? pool_.StartAside(workspace, roomy)
                                       : pool_.Take(workspace, job.spec));
  const absl::Cleanup discard = [&] { pool_.Discard(std::move(session)); };
  if (!workspace.next.valid()) pool_.StartAhead(workspace, job.spec);
  RETURN_IF_ERROR(SendPack(
      *session,
      [&]() -> absl::StatusOr<std::string> {
        if (!first) return job.peer.ReadSource();
        return std::exchange(first, std::nullopt).value_or("");
      },
      job.spec.limits.disk_mib()));
  const warden::Run run =
      UnpackCommand(submission.source().commit(), job.order.is_fetch());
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
                   OneLine(policy_.secrets().masker().Mask(transcript.errors)));
  }
  std::move(abandon).Cancel();
  workspace.content = wanted;
  return absl::OkStatus();
}

// Not spooled: no step runs until the ledger has said that it is on the record,
// and that no other executor has started it.
absl::StatusOr<StepRecorder> Executor::RecordStart(Job& job, Lineage* lineage) {
  Draft draft(job.task.task_id(), {job.step.intent->id});
  *draft.commit().mutable_step_start() = job.start;
  if (!job.access.waiver.empty()) {
    *draft.commit().mutable_step_start()->mutable_trifecta_waiver() =
        draft.AddBlob(job.access.waiver);
  }
  const v1::AppendRequest request = std::move(draft).Sign(key_.Current());
  if (lineage != nullptr) lineage->Add(HashId({request.commit().data()}));
  const auto started = ledger_.Append(request);
  if (absl::IsFailedPrecondition(started.status())) {
    return absl::AbortedError(started.status().message());
  }
  RETURN_IF_ERROR(started.status());
  LogInfo("step started", {{"task_id", job.task.task_id()}});
  job.peer.Started(started->id());
  return StepRecorder(*spool_, key_, policy_, job.task.task_id(),
                      job.step.intent->id);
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
  } else if (absl::StartsWith(request.name(), "mcp/")) {
    ASSIGN_OR_RETURN(const auto server,
                     ParseJsonAs<v1::McpServer>(request.definition()));
    if (!IsName(server.name()) || PinName(server) != actual.name ||
        ServerHash(server) != actual.hash) {
      return Invalid("definition: it does not have this name and hash");
    }
    RETURN_IF_ERROR(ToolsOf(server).status());
    actual.definition = ToStoredJson(server);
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
