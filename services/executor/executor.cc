#include "services/executor/executor.h"

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/catalog/added_repos.h"
#include "lib/catalog/agents.h"
#include "lib/catalog/catalog.h"
#include "lib/catalog/mcp_tools.h"
#include "lib/metrics/metrics.h"
#include "services/executor/filling.h"
#include "services/executor/repository.h"

namespace agentvault::executor {
namespace {

constexpr Metric kReady = {"executor_ready", "1 while steps can run here."};
constexpr Metric kTasks = {"executor_tasks", "Tasks whose files are here."};

// A tool's or an MCP server's definition, which must have
// the request's name and hash.
template <typename Definition>
absl::StatusOr<Definition> ReadDefinition(
    const v1::AcceptPinRequest& request,
    std::string (*hash)(const Definition&)) {
  ASSIGN_OR_RETURN(Definition definition,
                   ParseJsonAs<Definition>(request.definition()));
  if (!IsName(definition.name()) || PinName(definition) != request.name() ||
      hash(definition) != request.hash()) {
    return Invalid("definition: does not match the request's name and hash");
  }
  return definition;
}

// The same for a repository or a coding agent. Its pin grants egress, so the
// gateway's own check of it counts for nothing here.
template <typename Added>
absl::StatusOr<std::string> ReadAdded(
    const v1::AcceptPinRequest& request, absl::Status (*check)(const Added&),
    v1::AcceptPinRequest (*pin_of)(const Added&)) {
  ASSIGN_OR_RETURN(const auto added, ParseJsonAs<Added>(request.definition()));
  RETURN_IF_ERROR(check(added));
  const v1::AcceptPinRequest pin = pin_of(added);
  if (pin.name() != request.name() || pin.hash() != request.hash())
    return Invalid("definition: does not match the request's name and hash");
  return pin.definition();
}

}  // namespace

Executor::Executor(ExecutorContext& shared)
    : shared_(shared),
      maintenance_([this](const std::stop_token& stop) { Maintain(stop); }) {}

void Executor::Maintain(const std::stop_token& stop) {
  Backoff backoff(std::chrono::seconds(2));
  while (!(shared_.spool->Flush().ok() && shared_.readiness.WarmUp().ok())) {
    if (!backoff.Wait(stop)) return;
  }
  for (uint64_t tick = 1; SleepFor(stop, std::chrono::seconds(1)); ++tick) {
    shared_.spool->Flush().IgnoreError();
    if (draining_ || tick % 30 == 0) ReleaseFinishedTasks();
    if (tick % 30 == 1)
      RemoveErasedPatches(shared_.settings.home, shared_.ledger);
  }
}

// In case no gateway said that a task had ended, or had moved.
void Executor::ReleaseFinishedTasks() {
  for (const std::string& task_id : shared_.pool.tasks()) {
    const std::shared_ptr<Workspace> workspace = shared_.pool.Find(task_id);
    const auto task = readers_.Read(task_id);
    if (task.ok() && workspace && workspace == shared_.pool.Find(task_id) &&
        (IsAtRest((*task)->trail().state()) ||
         !workspace->history->IsCurrent((*task)->trail()))) {
      shared_.pool.Release(task_id);
    }
  }
  for (const std::string& task_id : shared_.environments.tasks()) {
    if (const auto task = readers_.Read(task_id);
        task.ok() && IsAtRest((*task)->trail().state())) {
      shared_.environments.Release(task_id);
    }
  }
}

absl::Status Executor::Problem() {
  const v1::ExecutorStatus status = shared_.readiness.status();
  if (!status.problem().empty()) return Unavailable(status.problem());
  return status.has_self_test()
             ? absl::OkStatus()
             : Unavailable(
                   "the executor has not finished its sandbox's self-test yet");
}

void Executor::ReportMetrics() {
  Declare(kStepSeconds);
  SetGauge(kReady, Problem().ok() ? 1 : 0);
  SetGauge(kTasks, static_cast<double>(shared_.pool.tasks().size()));
  shared_.environments.ReportMetrics();
}

bool Executor::Drain() {
  draining_ = true;
  if (const std::scoped_lock lock(mutex_); !running_intents_.empty())
    return false;
  return shared_.pool.tasks().empty() && shared_.spool->Flush().ok();
}

absl::Status Executor::CheckCapacity() {
  if (draining_) return Unavailable("the executor is stopping");
  RETURN_IF_ERROR(Problem());
  ASSIGN_OR_RETURN(const Profile profile, shared_.policy.ProfileFor(""));
  ASSIGN_OR_RETURN(const HostFacts host, shared_.readiness.Connect());
  return shared_.admission
      .Admit(profile.limits.memory_mib(), HostCapacity::Measure(host.storage))
      .status();
}

v1::Room Executor::GetRoom(const std::string& task_id) {
  v1::Room room;
  room.set_takes_tasks(CheckCapacity().ok());
  room.set_tasks(shared_.pool.tasks().size());
  if (const std::shared_ptr<Workspace> workspace = shared_.pool.Find(task_id)) {
    const auto task = readers_.Read(task_id);
    room.set_holds_task(!task.ok() ||
                        workspace->history->IsCurrent((*task)->trail()));
  } else if (!draining_) {
    room.set_holds_task(
        std::ranges::count(shared_.environments.tasks(), task_id) > 0);
  }
  return room;
}

absl::StatusOr<std::string> Executor::RunStep(
    const v1::RunStepRequest::Run& request, StepPeer& peer) {
  if (shared_.stopping) return Unavailable("the executor is stopping");
  if (const std::scoped_lock lock(mutex_);
      !running_intents_.insert(request.intent()).second) {
    return Unavailable("the executor is still busy with this step");
  }
  const absl::Cleanup forget = [&] {
    const std::scoped_lock lock(mutex_);
    running_intents_.erase(request.intent());
  };
  if (draining_ && shared_.pool.Find(request.task_id()) == nullptr)
    return Unavailable("the executor is stopping");
  // The spool could hold this step's result.
  RETURN_IF_ERROR(shared_.spool->Flush());
  ASSIGN_OR_RETURN(const ReaderCache::Loan task,
                   readers_.Read(request.task_id()));
  const StepRecords* step = task->trail().FindStep(request.intent());
  if (step == nullptr)
    return NotFound("the task has no step_intent commit with this id");
  if (step->result != nullptr) return step->result->id;
  if (step->start != nullptr) {
    return absl::AbortedError("the executor that started the step was lost");
  }
  return RunIntent(shared_, *task, *step, peer);
}

absl::Status Executor::Prepare(const std::string& task_id, StepPeer& peer) {
  if (shared_.stopping || draining_) {
    return Unavailable("the executor is stopping");
  }
  ASSIGN_OR_RETURN(const ReaderCache::Loan task, readers_.Read(task_id));
  return FillAhead(shared_, *task, peer);
}

absl::StatusOr<v1::AcceptPinResponse> Executor::AcceptPin(
    const v1::AcceptPinRequest& request, const std::string& admin) {
  Pinnable actual{request.name(), request.hash()};
  if (absl::StartsWith(request.name(), "tool/")) {
    ASSIGN_OR_RETURN(const auto tool, ReadDefinition(request, ToolHash));
    actual.definition = ToStoredJson(tool);
  } else if (absl::StartsWith(request.name(), "mcp/")) {
    ASSIGN_OR_RETURN(const auto server, ReadDefinition(request, ServerHash));
    RETURN_IF_ERROR(ToolsOf(server).status());
    actual.definition = ToStoredJson(server);
  } else if (absl::StartsWith(request.name(), kRepoPinPrefix)) {
    ASSIGN_OR_RETURN(actual.definition,
                     ReadAdded(request, CheckAddedRepo, RepoPin));
  } else if (absl::StartsWith(request.name(), kAgentPinPrefix)) {
    ASSIGN_OR_RETURN(actual.definition,
                     ReadAdded(request, CheckAddedAgent, AgentPin));
  } else if (const v1::ExecutorStatus now = shared_.readiness.status();
             !now.images().contains(actual.name) ||
             now.images().at(actual.name) != actual.hash) {
    return Invalid(
        "no image in the policy currently has this name and hash; run "
        "`agent-vault tools pin` again");
  }
  v1::AcceptPinResponse response;
  ASSIGN_OR_RETURN(*response.mutable_commit(),
                   shared_.pins.Accept(actual, admin));
  keeper_.LookSoon();
  return response;
}

}  // namespace agentvault::executor
