#include "services/executor/step_runner.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/catalog/chore_hash.h"
#include "lib/catalog/mcp_tools.h"
#include "lib/task/jobs.h"
#include "services/executor/agent_step.h"
#include "services/executor/filling.h"
#include "services/executor/inputs.h"
#include "services/executor/job_runner.h"
#include "services/executor/left_out.h"
#include "services/executor/observed_step.h"
#include "services/executor/policy/access.h"
#include "services/executor/record/step_recorder.h"
#include "services/executor/repository.h"
#include "services/executor/step_command.h"
#include "services/executor/trial_step.h"
#include "services/executor/warden/layout.h"

namespace agentvault::executor {
namespace {

// Nothing that the server wrote is kept, so no changed text reaches the model.
void CheckMcpTools(const StepCommand& command, Transcript& transcript,
                   StepRecorder& recorder) {
  if (!command.tool || !transcript.finished.ok() ||
      transcript.finished->exit_code() != kMcpToolsChanged)
    return;
  const std::string actual(absl::StripAsciiWhitespace(transcript.output));
  transcript.output.clear();
  transcript.errors =
      "The MCP server's tools differ from their pin, so its output was "
      "discarded.";
  transcript.finished->clear_stdout();
  transcript.finished->clear_stderr();
  recorder.AddFromPolicy(
      PinMismatch({command.tool->name, IsHashId(actual) ? actual : "unknown"},
                  command.tool->hash));
}

class StepRunner {
 public:
  explicit StepRunner(StepFrame& frame)
      : frame_(frame),
        shared_(frame.shared),
        task_(frame.task),
        step_(frame.step) {}

  absl::StatusOr<std::string> Run();

 private:
  absl::Status Describe();
  absl::Status AddEnvironment();
  absl::StatusOr<std::optional<ExecutorBlock>> Screen();
  absl::Status GrantSources();
  absl::Status AddRecipe();
  absl::StatusOr<std::string> RunInSandbox();
  absl::Status Fill(Workspace& workspace, Session& session);
  void StartNextSandbox(Workspace& workspace);
  absl::Status SendInputs(Session& session);
  std::optional<EgressGrants> Grants() const;

  StepFrame& frame_;
  ExecutorContext& shared_;
  TaskReader& task_;
  const StepRecords& step_;

  StepCommand command_;
  EgressGrants grants_;
  Filler filler_{shared_, task_, frame_.spec, frame_.peer};
};

absl::StatusOr<std::string> StepRunner::Run() {
  ASSIGN_OR_RETURN(command_, StepCommand::Read(task_, step_));
  RETURN_IF_ERROR(Describe());
  ASSIGN_OR_RETURN(const std::optional<ExecutorBlock> block, Screen());
  return block ? frame_.Refuse(*block) : RunInSandbox();
}

// Chooses the sandbox, and writes it into the start.
absl::Status StepRunner::Describe() {
  RETURN_IF_ERROR(frame_.ChooseSandbox(command_.chore, command_.task.repo()));
  RETURN_IF_ERROR(AddEnvironment());
  RETURN_IF_ERROR(frame_.UseAgent());
  if (command_.is_trial()) RETURN_IF_ERROR(PrepareTrial(frame_, command_));
  if (command_.observes != v1::OBSERVATION_UNSPECIFIED)
    PrepareToObserve(frame_, command_.observes);
  if (command_.run.has_agent()) {
    const uint64_t most =
        uint64_t{1000} * shared_.policy.file().agents().timeout_seconds();
    const uint64_t budget = command_.run.timeout_ms();
    frame_.spec.limits.set_timeout_ms(budget > 0 ? std::min(budget, most)
                                                 : most);
    command_.run.set_input(frame_.masker().Mask(command_.run.input()));
  }
  if (step_.makes_patch()) {
    command_.run.add_environment(PatchLimitVariable(frame_.spec.setup));
  } else {
    LimitTime(frame_.spec.limits, command_.run);
  }
  frame_.start.mutable_limits()->set_timeout_ms(command_.run.timeout_ms());
  frame_.start.set_manifests_only(command_.is_fetch());
  return absl::OkStatus();
}

absl::Status StepRunner::AddEnvironment() {
  const Jobs jobs(task_.trail());
  const StepRecords* plan = jobs.Plan(v1::Job::TREE_BASE);
  const StepRecords* prepared = jobs.Preparation();
  if (plan == nullptr || prepared == nullptr) return absl::OkStatus();
  RETURN_IF_ERROR(frame_.UseEnvironment(
      prepared->start->commit.step_start().environment()));
  // The patch is made in the sandbox that was started ahead, by the image's
  // programs alone.
  if (step_.makes_patch()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const auto setup,
                   task_.BlobAs<v1::SetupPlan>(plan->job_result().report()));
  // A coding agent's own variables come last, and so win.
  auto variables = setup.variables();
  variables.MergeFrom(command_.run.environment());
  command_.run.mutable_environment()->Swap(&variables);
  if (prepared->succeeded())
    command_.run.add_environment("AGENT_VAULT_PREPARED=1");
  return absl::OkStatus();
}

absl::StatusOr<std::optional<ExecutorBlock>> StepRunner::Screen() {
  const Screening screening = shared_.policy.Screen(command_.script);
  frame_.start.mutable_flags()->Assign(screening.flags.begin(),
                                       screening.flags.end());
  for (const std::optional<Pinnable>& actual :
       {std::optional(shared_.readiness.ImageOf(frame_.spec)), command_.tool}) {
    if (!actual) continue;
    ASSIGN_OR_RETURN(std::optional<ExecutorBlock> block,
                     frame_.CheckPin(*actual));
    if (block) return block;
  }
  if (!screening.refused_by.empty()) {
    return ExecutorBlock{screening.block_class, "run",
                         command_.script.substr(0, 4096),
                         "the policy's pattern '" + screening.refused_by +
                             "' refuses this command"};
  }
  if (step_.makes_patch()) return std::nullopt;
  if (command_.run.has_agent()) {
    ASSIGN_OR_RETURN(std::optional<ExecutorBlock> block,
                     CheckAgentsPin(frame_));
    if (block) return block;
    grants_.has_agent = true;
  }

  const std::optional<v1::PlannedStep>& standard = command_.standard;
  const absl::StatusOr<Access> access = AccessFor(
      shared_.policy.file(), command_.task, standard ? &*standard : nullptr);
  if (!access.ok()) {
    const bool changed = absl::IsPermissionDenied(access.status());
    return ExecutorBlock{changed ? v1::BLOCK_CLASS_TOOL_POISONING
                                 : v1::BLOCK_CLASS_NETWORK_EXFIL,
                         "use the egress of", command_.chore,
                         std::string(access.status().message())};
  }
  grants_.profiles = access->profiles;
  RETURN_IF_ERROR(GrantSources());
  frame_.AllowProfiles(grants_.profiles);
  frame_.trifecta_reason = access->trifecta_reason;
  return std::nullopt;
}

// An admin confirmed them for the vault's own fetches. Any other chore needs a
// grant, which names its hash.
absl::Status StepRunner::GrantSources() {
  if (!command_.standard || !IsBuiltIn(command_.task.chore()))
    return absl::OkStatus();
  ASSIGN_OR_RETURN(const auto added,
                   shared_.pins.FindRepo(command_.task.repo()));
  if (!added || added->sources().empty()) return absl::OkStatus();
  command_.sources.assign(added->sources().begin(), added->sources().end());
  if (!command_.is_fetch()) return absl::OkStatus();
  grants_.repo = added->repo();
  grants_.sources = command_.sources;
  if (std::ranges::count(grants_.profiles, kFetchProfile) == 0)
    grants_.profiles.emplace_back(kFetchProfile);
  return AddRecipe();
}

// It names the toolchain and the tests' dependencies, which the manifests alone
// do not. The environment's own fetch sees it with the same sources.
absl::Status StepRunner::AddRecipe() {
  const StepRecords* plan = Jobs(task_.trail()).Plan(v1::Job::TREE_BASE);
  if (plan == nullptr || plan->job_result().environment().empty())
    return absl::OkStatus();
  std::optional<std::string> recipe = shared_.environments.Recipe(
      plan->job_result().environment(), task_.task_id());
  if (!recipe)
    return absl::OutOfRangeError("the task's plan was lost with its executor");
  command_.recipe = *std::move(recipe);
  return absl::OkStatus();
}

absl::StatusOr<std::string> StepRunner::RunInSandbox() {
  Pool& pool = shared_.pool;
  ASSIGN_OR_RETURN(const Admission::Ticket ticket, frame_.Admit());
  ASSIGN_OR_RETURN(
      const std::shared_ptr<Workspace> workspace,
      command_.is_trial() ? pool.NewWorkspace() : filler_.FindWorkspace());
  const std::scoped_lock lock(workspace->in_use);
  ASSIGN_OR_RETURN(std::unique_ptr<Session> session,
                   pool.Take(*workspace, frame_.spec));
  const absl::Cleanup discard = [&] { pool.Discard(std::move(session)); };
  RETURN_IF_ERROR(Fill(*workspace, *session));
  if (frame_.start.profile() == "default" && frame_.spec.environment.empty() &&
      command_.observes == v1::OBSERVATION_UNSPECIFIED) {
    pool.KeepSpare(frame_.spec);
  }
  RETURN_IF_ERROR(SendInputs(*session));
  if (frame_.MustEnd()) return CancelledBeforeStart();
  StartNextSandbox(*workspace);

  ASSIGN_OR_RETURN(StepRecorder recorder,
                   frame_.RecordStart(workspace->history.get()));
  StepProducts products;
  Transcript transcript;
  if (command_.run.has_agent()) {
    ASSIGN_OR_RETURN(transcript, WatchAgent(frame_, *session, command_.run,
                                            Grants(), recorder, products));
  } else if (command_.observes != v1::OBSERVATION_UNSPECIFIED) {
    ASSIGN_OR_RETURN(transcript, WatchObserved(frame_, *session, command_.run,
                                               Grants(), recorder, products));
  } else {
    transcript =
        frame_.Watch(*session, command_.run, Grants(), recorder, products);
  }
  if (command_.calls_mcp) CheckMcpTools(command_, transcript, recorder);
  if (step_.makes_patch()) {
    const Path held = HeldPatchFile(shared_.settings.home, task_.task_id());
    // The step still needs its result, and the gateway will order another.
    if (absl::Status taken =
            TakePatch(frame_.masker(), held, transcript, products);
        !taken.ok()) {
      transcript.finished = Annotate(taken,
                                     "the patch holds a secret, and could not "
                                     "be saved on the executor's disk");
      products.held_patch.clear();
    }
  }
  // No process of a lost sandbox may still be running when the result is
  // recorded.
  if (!transcript.finished.ok()) session.reset();
  const v1::Outcome if_killed = frame_.OutcomeIfKilled();
  absl::StatusOr<std::string> result =
      recorder.Finish(std::move(transcript), std::move(products), if_killed);
  if (task_.trail().is_exec() || if_killed == v1::OUTCOME_CANCELLED)
    pool.Release(task_.task_id());
  return result;
}

absl::Status StepRunner::Fill(Workspace& workspace, Session& session) {
  if (command_.is_trial())
    return filler_.CheckOut(session, frame_.start.trial_commit()).status();
  return filler_.Fill(workspace, session,
                      command_.is_fetch() ? Workspace::Content::kManifests
                                          : Workspace::Content::kAll);
}

void StepRunner::StartNextSandbox(Workspace& workspace) {
  if (task_.trail().is_exec() || step_.makes_patch() || command_.is_trial())
    return;
  // Two that start together slow each other down, so a step starts only one,
  // unless a reply has several calls, which come faster than sandboxes start.
  const bool is_in_a_batch = step_.cause->commit.move().call_index() > 0;
  shared_.pool.StartAhead(workspace, frame_.spec,
                          is_in_a_batch || !workspace.ahead.empty() ? 2 : 1);
}

absl::Status StepRunner::SendInputs(Session& session) {
  if (step_.makes_patch())
    return filler_.AskForPack().SendTo(session, warden::kHome);
  if (Grants()) {
    RETURN_IF_ERROR(
        session.SendFile(warden::kProxyCaFile, shared_.authority.pem()));
  }
  return SendTaskInputs(session, task_, command_, frame_.masker(),
                        shared_.settings.DataDirectory(), frame_.start);
}

std::optional<EgressGrants> StepRunner::Grants() const {
  if (!command_.calls_model) {
    if (grants_.profiles.empty()) return std::nullopt;
    return grants_;
  }
  v1::RelayChatRequest about;
  about.set_task_id(task_.task_id());
  about.set_intent(step_.intent->id);
  EgressGrants grants = grants_;
  grants.call_model = [this, about](const std::string& body,
                                    const std::stop_token& stop) {
    v1::RelayChatRequest request = about;
    request.set_body(body);
    return shared_.relay_chat(request, stop);
  };
  return grants;
}

}  // namespace

absl::StatusOr<std::string> RunIntent(ExecutorContext& shared, TaskReader& task,
                                      const StepRecords& step, StepPeer& peer) {
  StepFrame frame{shared, task, step, peer};
  return step.is_job() ? RunJob(frame) : StepRunner(frame).Run();
}

}  // namespace agentvault::executor
