#include "lib/task/jobs.h"

#include <algorithm>
#include <span>

#include "absl/strings/str_cat.h"
#include "lib/base/proto_json.h"
#include "lib/base/text.h"

namespace agentvault {
namespace {

using v1::Job;

// Interruptions, before the work or for one patch, after which the task goes on
// without its remaining jobs.
constexpr int kMaxCutOffJobs = 6;

Job MakeJob(Job::Kind kind, Job::Tree tree, uint32_t check = 0) {
  Job job;
  job.set_kind(kind);
  job.set_tree(tree);
  job.set_check(check);
  return job;
}

bool HasEnded(const StepRecords& step) {
  return step.result != nullptr && !step.was_cut_off();
}

bool DidItsWork(const StepRecords& step) {
  return HasEnded(step) && step.result->commit.step_result().has_job();
}

bool AnythingPassed(const std::vector<const StepRecords*>& runs) {
  return std::ranges::any_of(runs, [](const StepRecords* run) {
    return run->job_result().status() == v1::CHECK_STATUS_PASSED ||
           run->job_result().tests().passed() > 0;
  });
}

}  // namespace

const StepRecords* Jobs::Latest(Job::Kind kind, Job::Tree tree,
                                size_t start) const {
  for (size_t i = steps_.size(); i > start; --i) {
    const StepRecords* step = steps_[i - 1];
    if (step->job().kind() == kind && step->job().tree() == tree &&
        HasEnded(*step)) {
      return step;
    }
  }
  return nullptr;
}

size_t Jobs::AfterLastCutOff() const {
  size_t end = steps_.size();
  while (end > 0 && !steps_[end - 1]->was_cut_off()) --end;
  return end;
}

bool Jobs::HasGivenUp() const {
  const StepRecords* patch = trail_.patch_step();
  return std::ranges::count_if(steps_, [patch](const StepRecords* step) {
           return step->was_cut_off() &&
                  (patch == nullptr || step->number() > patch->number());
         }) >= kMaxCutOffJobs;
}

const StepRecords* Jobs::Plan(Job::Tree tree) const {
  const StepRecords* plan = Latest(Job::KIND_PLAN, tree);
  return plan != nullptr && DidItsWork(*plan) ? plan : nullptr;
}

const StepRecords* Jobs::PlanInForce(Job::Tree tree) const {
  if (tree == Job::TREE_AGENT) return Plan(tree);
  const StepRecords* base = Plan(Job::TREE_BASE);
  const StepRecords* patched = Plan(Job::TREE_PATCHED);
  if (tree == Job::TREE_BASE || base == nullptr || patched == nullptr)
    return base;
  const std::string& wanted = patched->job_result().environment();
  return wanted.empty() || wanted == base->job_result().environment() ? base
                                                                      : patched;
}

const StepRecords* Jobs::FailedSetup(Job::Tree tree) const {
  const Job::Tree first = tree == Job::TREE_AGENT ? tree : Job::TREE_BASE;
  const Job::Tree own =
      tree == Job::TREE_WITHOUT_FIX ? Job::TREE_PATCHED : tree;
  for (const Job::Tree planned : {first, own}) {
    const StepRecords* plan = Latest(Job::KIND_PLAN, planned);
    if (plan != nullptr && !DidItsWork(*plan)) return plan;
  }
  const StepRecords* plan = PlanInForce(tree);
  if (plan == nullptr) return nullptr;
  for (const Job::Kind kind : {Job::KIND_FETCH, Job::KIND_INSTALL}) {
    const StepRecords* step = Latest(kind, plan->job().tree());
    if (step != nullptr && step->number() > plan->number() &&
        !DidItsWork(*step)) {
      return step;
    }
  }
  return nullptr;
}

const StepRecords* Jobs::Preparation() const {
  return Latest(Job::KIND_PREPARE, Job::TREE_BASE);
}

std::vector<const StepRecords*> Jobs::Runs(Job::Tree tree,
                                           uint32_t check) const {
  std::vector<const StepRecords*> runs;
  for (const StepRecords* step : steps_) {
    if (step->job().tree() == tree && step->job().check() == check &&
        HasEnded(*step)) {
      runs.push_back(step);
    }
  }
  return runs;
}

// After an interruption the executor may be another, or hold half an
// environment, so all starts again from the plan.
std::optional<Job> Jobs::NextForEnvironment(Job::Tree tree) const {
  const size_t start = AfterLastCutOff();
  if (Latest(Job::KIND_PLAN, tree, start) == nullptr)
    return MakeJob(Job::KIND_PLAN, tree);
  const StepRecords* plan = Plan(tree);
  if (plan == nullptr || plan != PlanInForce(tree) ||
      plan->job_result().environment().empty() ||
      plan->job_result().environment_ready()) {
    return std::nullopt;
  }
  for (const Job::Kind kind : {Job::KIND_FETCH, Job::KIND_INSTALL}) {
    const StepRecords* step = Latest(kind, tree, start);
    if (step == nullptr) return MakeJob(kind, tree);
    if (!DidItsWork(*step) || step->job_result().environment_ready()) break;
  }
  return std::nullopt;
}

std::optional<Job> Jobs::NextCheck(Job::Tree tree) const {
  if (FailedSetup(tree) != nullptr) return std::nullopt;
  uint32_t number = 0;
  for (const auto& check : Plan(Job::TREE_BASE)->job_result().checks()) {
    const std::vector<const StepRecords*> runs = Runs(tree, ++number);
    if (tree == Job::TREE_WITHOUT_FIX &&
        !(Plan(Job::TREE_PATCHED)->job_result().has_tests_and_fix() &&
          check.runs_tests() &&
          AnythingPassed(Runs(Job::TREE_PATCHED, number)))) {
      continue;
    }
    if (runs.empty() || (runs.size() == 1 && runs[0]->job_result().status() ==
                                                 v1::CHECK_STATUS_FAILED)) {
      return MakeJob(Job::KIND_CHECK, tree, number);
    }
  }
  return std::nullopt;
}

std::optional<Job> Jobs::NextBeforeWork() const {
  const v1::Submission& submission = trail_.submission();
  if (ChecksAChange(submission.source()))
    return IsModelNext() && !HasGivenUp() ? NextForBothTrees() : std::nullopt;
  if (!HasJobs(submission) ||
      !std::ranges::all_of(trail_.live_steps(), &StepRecords::is_job) ||
      HasGivenUp()) {
    return std::nullopt;
  }
  if (submission.has_agent()) {
    if (auto job = NextForEnvironment(Job::TREE_AGENT)) return job;
    if (FailedSetup(Job::TREE_AGENT) != nullptr) return std::nullopt;
  }
  const v1::Setup& setup = submission.source().setup();
  if (!submission.source().has_setup() ||
      setup.checks() == v1::Setup::CHECKS_ON_PATCH) {
    return std::nullopt;
  }
  if (auto job = NextForEnvironment(Job::TREE_BASE)) return job;
  if (FailedSetup(Job::TREE_BASE) != nullptr) return std::nullopt;
  if (setup.checks() == v1::Setup::CHECKS_FIRST) {
    if (auto job = NextCheck(Job::TREE_BASE)) return job;
  }
  if (setup.workspace() && Preparation() == nullptr)
    return MakeJob(Job::KIND_PREPARE, Job::TREE_BASE);
  return std::nullopt;
}

std::optional<Job> Jobs::NextForPatch() const {
  const v1::StepResult* made = trail_.patch_result();
  if (trail_.submission().source().setup().checks() ==
          v1::Setup::CHECKS_UNSPECIFIED ||
      made == nullptr || !made->has_patch() || HasGivenUp()) {
    return std::nullopt;
  }
  return NextForBothTrees();
}

std::optional<Job> Jobs::NextForBothTrees() const {
  for (const Job::Tree tree : {Job::TREE_BASE, Job::TREE_PATCHED}) {
    if (auto job = NextForEnvironment(tree)) return job;
    const StepRecords* plan = Plan(Job::TREE_BASE);
    if (plan == nullptr || plan->job_result().checks().empty())
      return std::nullopt;
    if (auto job = NextCheck(tree)) return job;
  }
  return NextCheck(Job::TREE_WITHOUT_FIX);
}

// A fixed step's move has that mode only where there is a model.
bool Jobs::IsModelNext() const {
  uint32_t done = 0;
  for (const StepRecords& step : trail_.live_steps()) {
    if (step.is_job()) continue;
    if (step.cause->commit.move().mode() != v1::MODE_FIXED) return false;
    if (step.succeeded()) ++done;
  }
  return done == trail_.submission().source().setup().fixed_steps();
}

std::string JobTitle(const Trail& trail, const StepRecords& step) {
  const Job& job = step.job();
  if (job.tree() == Job::TREE_AGENT) {
    return absl::StrCat(
        job.kind() == Job::KIND_PLAN ? "look for" : NameOf(job.kind()), " ",
        OneLine(trail.submission().agent().name(), 64));
  }
  const std::string side =
      ChecksAChange(trail.submission().source()) ? "change" : "patch";
  const std::string whose =
      job.tree() == Job::TREE_BASE ? "the" : "the " + side + "'s";
  switch (job.kind()) {
    case Job::KIND_PLAN:
      return absl::StrCat("read ", whose, " set-up");
    case Job::KIND_FETCH:
      return absl::StrCat("fetch ", whose, " environment");
    case Job::KIND_INSTALL:
      return absl::StrCat("install ", whose, " environment");
    case Job::KIND_PREPARE:
      return "prepare /repo";
    default:
      break;
  }
  std::string name = absl::StrCat(job.check());
  for (const StepRecords& earlier :
       std::span(trail.steps()).first(step.number())) {
    const auto& checks = earlier.job_result().checks();
    if (job.check() - 1 < static_cast<uint32_t>(checks.size()))
      name = OneLine(checks[static_cast<int>(job.check() - 1)].name(), 64);
  }
  if (job.tree() == Job::TREE_WITHOUT_FIX)
    return absl::StrCat("run the check '", name, "' without the fix");
  return absl::StrCat("run the check '", name, "' on the ",
                      job.tree() == Job::TREE_BASE ? "base" : side);
}

}  // namespace agentvault
