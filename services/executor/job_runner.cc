#include "services/executor/job_runner.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <set>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/catalog/added_repos.h"
#include "lib/catalog/agents.h"
#include "lib/catalog/ecosystems.h"
#include "lib/task/jobs.h"
#include "services/executor/agent_step.h"
#include "services/executor/filling.h"
#include "services/executor/job_reports.h"
#include "services/executor/policy/access.h"
#include "services/executor/step_command.h"
#include "services/executor/warden/layout.h"

namespace agentvault::executor {
namespace {

using v1::Job;

absl::Status PlanIsLost() {
  return absl::OutOfRangeError("the task's plan was lost with its executor");
}

class JobRunner {
 public:
  explicit JobRunner(StepFrame& frame)
      : frame_(frame),
        shared_(frame.shared),
        task_(frame.task),
        source_(frame.task.trail().submission().source()),
        job_(frame.step.job()),
        jobs_(frame.task.trail()) {}

  absl::StatusOr<std::string> Run() {
    RETURN_IF_ERROR(ReadTask());
    RETURN_IF_ERROR(frame_.ChooseSandbox(
        task_.trail().is_exec() ? "exec" : chore_.name(), repo_));
    ASSIGN_OR_RETURN(const std::optional<ExecutorBlock> block,
                     frame_.CheckPin(shared_.readiness.ImageOf(frame_.spec)));
    if (block) return frame_.Refuse(*block);
    if (job_.kind() == Job::KIND_PLAN)
      return is_for_agent() ? PlanAgent() : Plan();

    plan_ = jobs_.PlanInForce(job_.tree());
    if (plan_ == nullptr) return Invalid("a job needs a plan before it");
    if (job_.kind() == Job::KIND_FETCH) return Fetch();
    if (job_.kind() == Job::KIND_INSTALL) return Install();
    RETURN_IF_ERROR(frame_.UseEnvironment(environment()));
    return job_.kind() == Job::KIND_PREPARE ? Prepare() : Check();
  }

 private:
  const std::string& environment() const {
    return plan_->job_result().environment();
  }

  bool is_for_agent() const { return job_.tree() == Job::TREE_AGENT; }
  bool is_on_patch() const {
    return job_.tree() != Job::TREE_BASE && !ChecksAChange(source_);
  }
  const std::string& commit() const {
    return job_.tree() == Job::TREE_BASE && ChecksAChange(source_)
               ? source_.merge_base()
               : source_.commit();
  }

  absl::Status ReadTask() {
    task_.ReadAhead(BlobsOf(task_.trail().first().commit));
    ASSIGN_OR_RETURN(const std::string repo, task_.Blob(source_.url()));
    repo_ = ToUtf8(repo);
    if (!task_.trail().is_exec()) {
      ASSIGN_OR_RETURN(chore_, task_.Chore());
    }
    if (is_for_agent()) return ReadAgent();
    ASSIGN_OR_RETURN(const auto all,
                     task_.BlobAs<v1::RepoSettings>(source_.settings()));
    settings_.set_setup(all.setup());
    settings_.set_test(all.test());
    *settings_.mutable_checks() = all.checks();
    *settings_.mutable_packages() = all.packages();
    if (is_on_patch()) {
      ASSIGN_OR_RETURN(patch_,
                       task_.Blob(task_.trail().patch_result()->patch()));
    }
    if (!source_.setup().environment() ||
        (job_.kind() != Job::KIND_PLAN && job_.kind() != Job::KIND_FETCH)) {
      return absl::OkStatus();
    }
    // The sources come from the admin's pin, and never from the gateway.
    ASSIGN_OR_RETURN(const auto added, shared_.pins.FindRepo(repo_));
    if (added) *settings_.mutable_sources() = added->sources();
    return absl::OkStatus();
  }

  absl::Status ReadAgent() {
    ASSIGN_OR_RETURN(*agent_.mutable_agent(), task_.Agent());
    ASSIGN_OR_RETURN(const auto added,
                     shared_.pins.FindAgent(agent_.agent().name()));
    if (added) *agent_.mutable_sources() = added->sources();
    *settings_.mutable_sources() = agent_.sources();
    return absl::OkStatus();
  }

  // Only `agent add` needs a sandbox for this, to ask for the default sources.
  absl::StatusOr<std::string> PlanAgent() {
    const std::string recipe = AgentsRecipe(agent_);
    if (task_.trail().submission().agent().plan_only()) {
      recipe_ = recipe;
      return RunAside(Tool("agents.plan"),
                      [](Transcript& transcript, StepProducts& products) {
                        if (!ExitedWithZero(transcript)) return;
                        if (const auto plan = TakePlan(transcript); plan.ok()) {
                          products.job.emplace();
                          products.report = ToStoredJson(*plan);
                        }
                      });
    }
    ASSIGN_OR_RETURN(const std::optional<ExecutorBlock> block,
                     CheckAgentsPin(frame_));
    if (block) return frame_.Refuse(*block);
    StepProducts products;
    AskFor(HashId({"agent\n", frame_.spec.image_digest, "\n", recipe}), recipe,
           products.job.emplace());
    return RecordWithoutRunning({.finished = Exited(0)}, std::move(products));
  }

  absl::StatusOr<std::string> Plan() {
    const v1::Setup& setup = source_.setup();
    if (is_on_patch()) {
      ASSIGN_OR_RETURN(chosen_recipes_, ChosenRecipes(task_, chore_));
    }
    frame_.spec.setup.set_report_bytes(kMaxJobReportBytes);
    return RunAside(Tool("setup.plan",
                         {{"detect", setup.environment() || setup.plan_only()},
                          {"patched", is_on_patch()}}),
                    [this](Transcript& transcript, StepProducts& products) {
                      if (!ExitedWithZero(transcript)) return;
                      absl::StatusOr<v1::SetupPlan> plan = TakePlan(transcript);
                      if (plan.ok()) {
                        products.job = Adopt(*plan);
                        products.report = ToStoredJson(*plan);
                      } else {
                        products.error = std::string(plan.status().message());
                      }
                    });
  }

  // Takes the plan's recipe, and names its environment.
  v1::JobResult Adopt(v1::SetupPlan& plan) {
    v1::JobResult result;
    std::string recipe = std::exchange(*plan.mutable_recipe(), {});
    std::string name;
    if (source_.setup().environment() && !recipe.empty()) {
      name = HashId({CanonicalRepoName(repo_), "\n", frame_.spec.image_digest,
                     "\n", recipe});
    }
    if (job_.tree() == Job::TREE_BASE) {
      for (const v1::CheckCommand& check : plan.checks()) {
        v1::JobResult::PlannedCheck& planned = *result.add_checks();
        planned.set_name(check.name());
        planned.set_runs_tests(check.runs_tests());
      }
    } else {
      plan.clear_checks();
      result.set_has_tests_and_fix(plan.has_tests_and_fix());
      const StepRecords* base = jobs_.Plan(Job::TREE_BASE);
      if (base != nullptr && name != base->job_result().environment() &&
          (name.empty() || !MayFetchForPatch(recipe))) {
        result.set_dependencies_refused(true);
        return result;
      }
    }
    if (!name.empty()) AskFor(name, std::move(recipe), result);
    return result;
  }

  void AskFor(const std::string& name, std::string recipe,
              v1::JobResult& result) {
    result.set_environment(name);
    result.set_environment_ready(
        shared_.environments.Use(name, task_.task_id()).has_value());
    if (!result.environment_ready() ||
        std::ranges::any_of(chore_.steps(), &v1::PlannedStep::fetch)) {
      shared_.environments.KeepRecipe(name, task_.task_id(), std::move(recipe));
    }
  }

  bool MayFetchForPatch(const std::string& recipe) const {
    const v1::Submission& submission = task_.trail().submission();
    // Its author could otherwise have any package of a private index printed.
    if (ChecksAChange(source_))
      return IsPublicRepo(shared_.policy.file(), repo_);
    const bool is_public = !submission.has_context() &&
                           !submission.has_memory() &&
                           IsPublicRepo(shared_.policy.file(), repo_);
    return is_public || PatchIsByFixedSteps(task_.trail(), chore_) ||
           chosen_recipes_.contains(HashId({recipe}));
  }

  absl::StatusOr<std::string> Fetch() {
    Environments& environments = shared_.environments;
    if (environments.Use(environment(), task_.task_id())) {
      StepProducts products;
      products.job.emplace().set_environment_ready(true);
      return RecordWithoutRunning({.finished = Exited(0)}, std::move(products));
    }
    const std::string origin =
        is_for_agent() ? AgentPinName(agent_.agent().name()) : repo_;
    ASSIGN_OR_RETURN(const std::string volume,
                     environments.BeginBuild(environment(),
                                             {origin, frame_.spec.image_digest},
                                             task_.task_id()));
    grants_.emplace().sources.assign(settings_.sources().begin(),
                                     settings_.sources().end());
    // A repository that is no longer added gets nothing.
    if (!settings_.sources().empty()) grants_->profiles = {kFetchProfile};
    grants_->repo = origin;
    frame_.AllowProfiles(grants_->profiles);
    warden::Run run = Tool(is_for_agent() ? "agents.fetch" : "setup.fetch");
    run.mutable_environment()->MergeFrom(AllEcosystems().fetch_environment());
    return Build(volume, run);
  }

  absl::StatusOr<std::string> Install() {
    const std::optional<std::string> volume =
        shared_.environments.Unfinished(environment(), task_.task_id());
    if (!volume) return PlanIsLost();
    return Build(*volume,
                 Tool(is_for_agent() ? "agents.install" : "setup.install"));
  }

  // These two see the recipe and nothing else, so an environment is a function
  // of its name, whichever task builds it.
  absl::StatusOr<std::string> Build(const std::string& volume,
                                    const warden::Run& run) {
    Environments& environments = shared_.environments;
    recipe_ = environments.Recipe(environment(), task_.task_id());
    if (is_for_agent()) {
      frame_.spec.agent = volume;
      frame_.spec.setup.set_builds(warden::kAgent);
      frame_.start.set_agent(environment());
    } else {
      frame_.spec.environment = volume;
      frame_.spec.setup.set_builds(warden::kEnv);
      frame_.start.set_environment(environment());
    }
    frame_.start.set_manifests_only(true);
    bool has_run = false;
    const auto conclude = [&](Transcript& transcript, StepProducts& products) {
      has_run = true;
      absl::Status built = ExitedWithZero(transcript) ? absl::OkStatus()
                                                      : absl::UnknownError("");
      if (transcript.finished.ok() &&
          transcript.finished->disk_limit_exceeded()) {
        built =
            Precondition("it needed more than ", frame_.spec.limits.disk_mib(),
                         " MiB of disk; raise disk_mib under [profiles.",
                         frame_.start.profile(), "] in policy.toml");
      }
      const bool is_last = job_.kind() == Job::KIND_INSTALL;
      if (built.ok() && is_last) built = FinishBuild(*transcript.finished);
      if (built.ok()) {
        products.job.emplace().set_environment_ready(is_last);
      } else {
        environments.AbandonBuild(task_.task_id());
        products.error = std::string(built.message());
      }
    };
    absl::StatusOr<std::string> result =
        recipe_ ? RunAside(run, conclude) : PlanIsLost();
    // An install that waits for room keeps what was fetched.
    if (!has_run &&
        (job_.kind() == Job::KIND_FETCH || !IsTransient(result.status())))
      environments.AbandonBuild(task_.task_id());
    return result;
  }

  absl::Status FinishBuild(const warden::Finished& finished) {
    if (!finished.has_environment_bytes()) {
      return Precondition(
          "the environment has folders nested more than 256 deep, or could not "
          "be written to the disk");
    }
    return shared_.environments.FinishBuild(task_.task_id(),
                                            finished.environment_bytes());
  }

  absl::StatusOr<std::string> Prepare() {
    RETURN_IF_ERROR(frame_.UseAgent());
    ASSIGN_OR_RETURN(const Admission::Ticket ticket, frame_.Admit());
    // An earlier try may have left half of its work.
    shared_.pool.Release(task_.task_id());
    ASSIGN_OR_RETURN(const std::shared_ptr<Workspace> workspace,
                     filler_.FindWorkspace());
    const std::scoped_lock lock(workspace->in_use);
    ASSIGN_OR_RETURN(std::unique_ptr<Session> session,
                     shared_.pool.Take(*workspace, frame_.spec));
    const absl::Cleanup discard = [&] {
      shared_.pool.Discard(std::move(session));
    };
    RETURN_IF_ERROR(
        filler_.Fill(*workspace, *session, Workspace::Content::kAll));
    shared_.pool.StartAhead(*workspace, frame_.spec);
    return Execute(session, Tool("setup.prepare"), workspace->history.get(),
                   [](Transcript& transcript, StepProducts& products) {
                     if (ExitedWithZero(transcript)) products.job.emplace();
                   });
  }

  absl::StatusOr<std::string> Check() {
    ASSIGN_OR_RETURN(const auto plan,
                     task_.BlobAs<v1::SetupPlan>(
                         jobs_.Plan(Job::TREE_BASE)->job_result().report()));
    if (std::cmp_greater(job_.check(), plan.checks_size()))
      return Invalid("the plan has no check ", job_.check());
    const std::string& command =
        plan.checks(static_cast<int>(job_.check() - 1)).command();
    const std::string key = CacheKey(command);
    if (const auto earlier = shared_.checks.Find(key);
        earlier && chore_.sets_up() == v1::Chore::SETS_UP_UNSPECIFIED) {
      ASSIGN_OR_RETURN(std::optional<std::string> result, Reuse(*earlier));
      if (result) return *std::move(result);
    }
    frame_.spec.setup.set_report_bytes(kMaxJobReportBytes);
    ASSIGN_OR_RETURN(
        std::string result,
        RunAside(Tool("checks.run", {{"command", command}}), TakeTestReport));
    shared_.checks.Add(key, {task_.task_id(), frame_.step.intent->id});
    return result;
  }

  // A second run must be a real one, so its place is part of the key. A patch's
  // runs serve only its own task, whose model may finish twice with one patch.
  std::string CacheKey(const std::string& command) const {
    const bool is_base = job_.tree() == Job::TREE_BASE;
    return HashId(
        {DumpJson({repo_, commit(), HashId({patch_}), NameOf(job_.tree()),
                   is_base ? "" : task_.task_id(), command, settings_.setup(),
                   jobs_.Runs(job_.tree(), job_.check()).size(),
                   ToStoredJson(frame_.start)})});
  }

  // Nothing if that run cannot stand for this one.
  absl::StatusOr<std::optional<std::string>> Reuse(
      const CheckCache::Run& earlier) {
    TaskReader other(shared_.ledger, earlier.task_id);
    if (!other.Refresh().ok()) return std::nullopt;
    const StepRecords* step = other.trail().FindStep(earlier.intent);
    // Blocks must be in each task's own record, and a limit that was met may
    // not be on a quieter host.
    if (step == nullptr || step->outcome() != v1::OUTCOME_EXITED ||
        step->was_cut_off() || !step->evidence.empty() ||
        step->job_result().status() == v1::CHECK_STATUS_NOT_RUN ||
        other.trail().has_erasure()) {
      return std::nullopt;
    }
    const v1::StepResult& result = step->result->commit.step_result();
    StepProducts products{.job = result.job()};
    products.job->clear_report();
    products.job->set_reused_task(earlier.task_id);
    products.job->set_reused_result(step->result->id);
    ASSIGN_OR_RETURN(products.report, other.Blob(result.job().report()));
    Transcript transcript{.finished = Exited(result.exit_code())};
    ASSIGN_OR_RETURN(transcript.errors, other.OutputText(result.stderr()));
    return RecordWithoutRunning(std::move(transcript), std::move(products));
  }

  static warden::Finished Exited(uint32_t code) {
    warden::Finished finished;
    finished.set_exit_code(code);
    finished.set_last_reaped_unix_ms(absl::ToUnixMillis(absl::Now()));
    return finished;
  }

  absl::StatusOr<std::string> RecordWithoutRunning(Transcript transcript,
                                                   StepProducts products) {
    ASSIGN_OR_RETURN(*frame_.start.mutable_self_test(),
                     shared_.readiness.SelfTestFor(frame_.spec));
    ASSIGN_OR_RETURN(StepRecorder recorder, frame_.RecordStart());
    return recorder.Finish(std::move(transcript), std::move(products),
                           v1::OUTCOME_INTERRUPTED);
  }

  warden::Run Tool(const char* name,
                   const Json& arguments = Json::object()) const {
    warden::Run run;
    run.add_arguments("agent-tool");
    run.add_arguments(name);
    run.set_input(DumpJson(arguments));
    LimitTime(frame_.spec.limits, run);
    return run;
  }

  using Conclude = std::function<void(Transcript&, StepProducts&)>;

  // In a new workspace, with the job's tree unless it builds an environment.
  absl::StatusOr<std::string> RunAside(const warden::Run& run,
                                       const Conclude& conclude) {
    ASSIGN_OR_RETURN(const Admission::Ticket ticket, frame_.Admit());
    const std::shared_ptr<Workspace> workspace = shared_.pool.NewWorkspace();
    ASSIGN_OR_RETURN(std::unique_ptr<Session> session,
                     shared_.pool.Take(*workspace, frame_.spec));
    const absl::Cleanup discard = [&] {
      shared_.pool.Discard(std::move(session));
    };
    if (!recipe_) {
      ASSIGN_OR_RETURN(
          tree_, filler_.CheckOut(*session, commit(),
                                  is_on_patch() ? job_.tree() : Job::TREE_BASE,
                                  patch_));
    }
    return Execute(session, run, nullptr, conclude);
  }

  absl::StatusOr<std::string> Execute(std::unique_ptr<Session>& session,
                                      const warden::Run& run,
                                      WorkspaceHistory* history,
                                      const Conclude& conclude) {
    RETURN_IF_ERROR(SendInputs(*session));
    if (frame_.MustEnd()) return CancelledBeforeStart();
    ASSIGN_OR_RETURN(StepRecorder recorder, frame_.RecordStart(history));
    StepProducts products;
    Transcript transcript =
        frame_.Watch(*session, run, grants_, recorder, products);
    // Nothing may still run in a lost sandbox, or be able to write to /env.
    if (!transcript.finished.ok() || recipe_) session.reset();
    conclude(transcript, products);
    if (products.job) products.job->set_tree(tree_);
    return recorder.Finish(std::move(transcript), std::move(products),
                           frame_.OutcomeIfKilled());
  }

  absl::Status SendInputs(Session& session) {
    if (grants_) {
      RETURN_IF_ERROR(
          session.SendFile(warden::kProxyCaFile, shared_.authority.pem()));
    }
    if (recipe_) return session.SendFile(warden::kRecipeFile, *recipe_);
    if (plan_ != nullptr) {
      ASSIGN_OR_RETURN(const std::string plan,
                       task_.Blob(plan_->job_result().report()));
      RETURN_IF_ERROR(session.SendFile(warden::kPlanFile, plan));
    }
    return session.SendFile(warden::kSettingsFile,
                            frame_.masker().Mask(ToStoredJson(settings_)));
  }

  StepFrame& frame_;
  ExecutorContext& shared_;
  TaskReader& task_;
  const v1::Source& source_;
  const Job& job_;
  const Jobs jobs_;
  Filler filler_{shared_, task_, frame_.spec, frame_.peer};

  std::string repo_;
  v1::Chore chore_;
  // Only those that a job may depend on.
  v1::RepoSettings settings_;
  std::string patch_;
  std::set<std::string> chosen_recipes_;
  // For a job that is about the coding agent.
  v1::AddedAgent agent_;
  // The plan in force. Null for a plan itself.
  const StepRecords* plan_ = nullptr;
  // Set for a job that sees only this, and no tree.
  std::optional<std::string> recipe_;
  std::optional<EgressGrants> grants_;
  std::string tree_;
};

}  // namespace

absl::StatusOr<std::string> RunJob(StepFrame& frame) {
  return JobRunner(frame).Run();
}

}  // namespace agentvault::executor
