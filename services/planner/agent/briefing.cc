#include "services/planner/agent/briefing.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/task/checks.h"
#include "lib/task/jobs.h"
#include "services/planner/agent/checked_patch.h"

namespace agentvault::planner {
namespace {

constexpr int kMostTestsInBriefing = 30;

// Up to the first move since the task last started from its base. A review's
// jobs come after its fixed steps.
absl::StatusOr<Trail> TrailBeforeWork(const Trail& trail) {
  const bool is_review = ChecksAChange(trail.submission().source());
  const Record* first_move = nullptr;
  for (const Record& record : trail.records()) {
    if (record.commit.has_restart()) first_move = nullptr;
    if (record.commit.has_move() && first_move == nullptr &&
        !(is_review && record.commit.move().mode() == v1::MODE_FIXED)) {
      first_move = &record;
    }
  }
  Trail before;
  for (const Record& record : trail.records()) {
    if (&record == first_move) break;
    RETURN_IF_ERROR(before.Add(record));
  }
  return before;
}

// A coding agent's one step is not held to the profile's time.
std::string DescribeLimits(const v1::Limits& limits, bool has_steps) {
  return absl::StrCat(
      has_steps ? absl::StrCat("Each step may take ",
                               limits.timeout_ms() / 1000, " s, with ")
                : "You have ",
      limits.memory_mib(), " MiB of memory and at most ",
      static_cast<double>(limits.cpu_millis()) / 1000,
      " CPU cores. Your files may take ", limits.disk_mib(), " MiB.\n");
}

std::string DescribePlan(const v1::SetupPlan& plan) {
  std::string text;
  if (!plan.toolchains().empty())
    text = "Toolchains: " + absl::StrJoin(plan.toolchains(), ", ") + "\n";
  for (const v1::SetupPlan::Project& project : plan.projects()) {
    absl::StrAppend(&text, "Project in ", project.folder(), ": ",
                    project.ecosystem(), ", with ", project.manager(), ". ",
                    project.dependencies(), "\n");
  }
  for (const std::string& note : plan.notes())
    absl::StrAppend(&text, note, "\n");
  return text;
}

std::string DescribeOnBase(const v1::Check& check) {
  std::string text =
      absl::StrCat(check.name(), ": ", Abridge(check.command(), 2000), "\n");
  if (check.base_step() == 0) return text;
  absl::StrAppend(&text, "  On the base it ", InWords(check.base()), ".");
  if (const v1::TestCounts& tests = check.base_tests();
      tests.passed() + tests.failed() > 0) {
    absl::StrAppend(&text, " Tests: ", tests.passed(), " passed, ",
                    tests.failed(), " failed.");
  }
  absl::StrAppend(&text, " Its output is in /input/step-", check.base_step(),
                  ".stderr.\n");
  for (const std::string& note : check.notes())
    absl::StrAppend(&text, "  ", note, "\n");
  for (const auto& [heading, list] : {std::pair("  Failing: ", "still_failing"),
                                      std::pair("  Flaky: ", "flaky")}) {
    if (CountOf(check, list) == 0) continue;
    absl::StrAppend(&text, heading,
                    ListTests(check, list, kMostTestsInBriefing), "\n");
  }
  return text;
}

std::string DescribeOnHead(const v1::Check& check) {
  if (check.patched_step() == 0) return "";
  std::string text = absl::StrCat("  On the head it ", InWords(check.patched()),
                                  ". Its output is in /input/step-",
                                  check.patched_step(), ".stderr.\n");
  for (const auto& [heading, list] :
       {std::pair("  Newly failing: ", "newly_failing"),
        std::pair("  No longer run: ", "no_longer_run"),
        std::pair("  Newly passing: ", "newly_passing")}) {
    if (CountOf(check, list) == 0) continue;
    absl::StrAppend(&text, heading,
                    ListTests(check, list, kMostTestsInBriefing), "\n");
  }
  return text;
}

}  // namespace

absl::StatusOr<Briefing> Briefing::Read(TaskReader& task) {
  Briefing briefing;
  const v1::Source& source = task.trail().submission().source();
  if (!source.has_setup()) return briefing;
  briefing.is_checked_ =
      source.setup().checks() != v1::Setup::CHECKS_UNSPECIFIED &&
      !ChecksAChange(source);
  ASSIGN_OR_RETURN(const Trail trail, TrailBeforeWork(task.trail()));
  ASSIGN_OR_RETURN(const v1::CheckResults results,
                   ReadChecks(trail, [&task](const v1::BlobRef& blob) {
                     return task.BlobIfKept(blob);
                   }));
  briefing.setup_error_ = Excerpt(results.setup_error());
  std::string checks;
  for (const v1::Check& check : results.checks())
    checks += DescribeOnBase(check) + DescribeOnHead(check);
  if (results.dependencies_refused())
    checks += "The head asks for other dependencies, but had the base's.\n";
  briefing.checks_ = Excerpt(checks);

  const Jobs jobs(trail);
  const StepRecords* step = jobs.Plan(v1::Job::TREE_BASE);
  if (step == nullptr) return briefing;
  briefing.limits_ = DescribeLimits(step->start->commit.step_start().limits(),
                                    !trail.submission().has_agent());
  if (source.setup().workspace() &&
      jobs.FailedSetup(v1::Job::TREE_BASE) == nullptr) {
    ASSIGN_OR_RETURN(const auto plan,
                     task.BlobAs<v1::SetupPlan>(step->job_result().report()));
    briefing.installed_ = Excerpt(DescribePlan(plan));
  }
  return briefing;
}

std::string Briefing::Show(size_t max_bytes) const {
  std::string text = limits_.empty() ? "" : "\n" + limits_;
  if (!installed_.empty()) {
    absl::StrAppend(&text,
                    "\nThese are installed, read-only in /env, and on your "
                    "PATH. You cannot install more:\n",
                    AsData(installed_.Show(max_bytes / 4)));
  }
  if (!setup_error_.empty()) {
    absl::StrAppend(&text,
                    "\nThe repository could not be set up, so its tests may "
                    "not run here. Do what you can, and say so when you "
                    "finish:\n",
                    AsData(setup_error_.Show(max_bytes / 4)));
  }
  if (has_checks()) {
    absl::StrAppend(&text, "\nThe repository's checks, which run in /repo:\n",
                    AsData(checks_.Show(max_bytes / 2)));
  }
  if (is_checked_ && (has_checks() || limits_.empty())) {
    text +=
        "\nWhen you finish, the vault runs the checks on your patch, in a "
        "clean copy that has no ignored files and nothing from your home "
        "directory. The person sees those results beside your summary, and is "
        "warned if you change existing tests or how they are run.\n";
  }
  return text;
}

}  // namespace agentvault::planner
