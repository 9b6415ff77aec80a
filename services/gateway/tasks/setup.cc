#include "services/gateway/tasks/setup.h"

#include <algorithm>

#include "lib/catalog/catalog.h"

namespace agentvault::gateway {
namespace {

bool HasFetchStep(const v1::Chore& chore) {
  return std::ranges::any_of(chore.steps(), &v1::PlannedStep::fetch);
}

bool RunsTheProject(const v1::Chore& chore, bool has_generator) {
  // Preparing /repo runs its code, which in a review is the author's, and could
  // then steer the verdict. A chore with a fetch step brings its own
  // dependencies, and that step must come before /repo is filled.
  if (chore.reads_diff() || HasFetchStep(chore)) return false;
  return std::ranges::any_of(chore.definitions(), [&](const v1::Tool& tool) {
    return !tool.shell_parameter().empty() || tool.calls_model() ||
           (has_generator && tool.name() == "update_docs");
  });
}

}  // namespace

std::optional<v1::Setup> SetupOf(const v1::CheckTaskRequest& task,
                                 const v1::RepoSettings& settings,
                                 bool is_added, bool has_merge_base) {
  const v1::Chore& chore = task.chore();
  v1::Setup setup;
  if (chore.sets_up() == v1::Chore::SETS_UP_PLAN) {
    setup.set_plan_only(true);
    return setup;
  }
  const bool runs_project =
      !task.has_chore() ||
      RunsTheProject(chore, is_added && !settings.docs().command().empty());
  const bool has_checks =
      is_added || !settings.test().empty() || !settings.checks().empty();
  setup.set_environment(is_added);
  if (chore.sets_up() == v1::Chore::SETS_UP_ALL) {
    setup.set_checks(v1::Setup::CHECKS_FIRST);
  } else if (has_checks && has_merge_base && HasTrials(chore) &&
             HasFixedReport(chore)) {
    setup.set_checks(v1::Setup::CHECKS_ON_CHANGE);
    setup.set_fixed_steps(
        std::ranges::count_if(chore.steps(), [](const v1::PlannedStep& step) {
          return step.fixed() || step.fetch();
        }));
  } else if (has_checks && chore.proposes_patch()) {
    // The agent is then told what already fails, and the base's own blocks are
    // known before its first step.
    setup.set_checks(runs_project || (is_added && HasFetchStep(chore))
                         ? v1::Setup::CHECKS_FIRST
                         : v1::Setup::CHECKS_ON_PATCH);
  }
  const bool is_checked = setup.checks() != v1::Setup::CHECKS_UNSPECIFIED;
  setup.set_workspace(runs_project &&
                      (is_added || (is_checked && !settings.setup().empty())));
  if (!is_checked && !setup.workspace()) return std::nullopt;
  return setup;
}

}  // namespace agentvault::gateway
