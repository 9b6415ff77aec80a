#include "services/planner/agent/rework.h"

#include <algorithm>
#include <span>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/task/checks.h"
#include "lib/task/stop_rules.h"
#include "re2/re2.h"
#include "services/planner/agent/excerpt.h"

namespace agentvault::planner {
namespace {

// For all the failed checks together.
constexpr size_t kReworkOutputBytes = 12'000;
constexpr int kMostTestsInRework = 20;

std::vector<const v1::Check*> ChecksToMend(const CheckedPatch& checked) {
  const v1::CheckResults& results = checked.results;
  // A new test that passes with or without the fix is none.
  const bool has_progress =
      std::ranges::any_of(results.checks(), [](const v1::Check& check) {
        return HasTurned(check) || CountOf(check, "fixed") > 0 ||
               CountOf(check, "fail_without_fix") > 0;
      });
  std::vector<const v1::Check*> bad;
  for (const v1::Check& check : results.checks()) {
    // An executor that kept failing is not the model's to mend.
    const bool was_tried =
        check.patched_step() > 0 || !results.setup_error().empty();
    if (check.patched() == v1::CHECK_STATUS_PASSED || !was_tried) continue;
    if (check.base() == v1::CHECK_STATUS_PASSED || HasNewFailures(check) ||
        (check.base() == v1::CHECK_STATUS_FAILED && checked.RunsTests(check) &&
         !has_progress)) {
      bad.push_back(&check);
    }
  }
  return bad;
}

// Blobs are salted, so only their contents can be compared.
absl::StatusOr<bool> IsNewPatch(TaskReader& task) {
  const Trail& trail = task.trail();
  const v1::StepResult* made = trail.patch_result();
  if (made == nullptr || !made->has_patch()) return false;
  ASSIGN_OR_RETURN(const std::string patch, task.Blob(made->patch()));
  for (const StepRecords& step : trail.live_steps()) {
    if (!step.makes_patch() || step.cause == trail.pending_move() ||
        !step.succeeded()) {
      continue;
    }
    ASSIGN_OR_RETURN(const std::string earlier,
                     task.Blob(step.result->commit.step_result().patch()));
    if (earlier == patch) return false;
  }
  return true;
}

// A runner that lists every test buries a failure in the middle of its output.
std::string LinesAboutFailures(const v1::Check& check, absl::string_view output,
                               size_t max_bytes) {
  constexpr int kLinesAfter = 12;
  static const LazyRE2 kOwnName = {R"((\w[\w -]*)(?:\[.*)?\W*$)"};
  std::vector<std::string> names;
  for (const auto* list : {&check.newly_failing(), &check.still_failing()}) {
    for (const std::string& test : *list) {
      if (std::string name; names.size() < kMostTestsInRework &&
                            RE2::PartialMatch(test, *kOwnName, &name)) {
        names.push_back(std::move(name));
      }
    }
  }
  std::string text;
  int left = 0;
  for (const absl::string_view line : absl::StrSplit(output, '\n')) {
    if (std::ranges::any_of(names, [line](const std::string& name) {
          return absl::StrContains(line, name);
        })) {
      if (left == 0 && !text.empty()) text += "[...]\n";
      left = kLinesAfter + 1;
    }
    if (left == 0) continue;
    --left;
    absl::StrAppend(&text, line, "\n");
  }
  return Excerpt(text).Show(max_bytes);
}

absl::StatusOr<std::string> DescribeFailure(TaskReader& task,
                                            const v1::Check& check,
                                            size_t output_bytes) {
  std::string text = absl::StrCat(
      "The check '", check.name(), "' ", InWords(check.patched()),
      " with your patch, and ", InWords(check.base()),
      " on the base.\nCommand: ", OneLine(check.command(), 1000), "\n");
  for (const std::string& note : check.notes())
    absl::StrAppend(&text, note, "\n");
  for (const auto& [heading, list] :
       {std::pair("Newly failing: ", "newly_failing"),
        std::pair("Failing on the base too: ", "still_failing")}) {
    if (CountOf(check, list) == 0) continue;
    absl::StrAppend(&text, heading, ListTests(check, list, kMostTestsInRework),
                    "\n");
  }
  if (check.patched_step() == 0) return text;
  const StepRecords& step = task.trail().steps()[check.patched_step() - 1];
  ASSIGN_OR_RETURN(const std::string output,
                   task.OutputText(step.result->commit.step_result().stderr()));
  if (output.size() > output_bytes) {
    const std::string about =
        LinesAboutFailures(check, output, output_bytes / 2);
    if (!about.empty()) text += "Where its output names those tests:\n" + about;
    output_bytes -= std::min(about.size(), output_bytes / 2);
  }
  return absl::StrCat(text, "Its output:\n", Excerpt(output).Show(output_bytes),
                      "\n");
}

}  // namespace

absl::StatusOr<std::string> AskForRework(TaskReader& task,
                                         const CheckedPatch& checked) {
  const Trail& trail = task.trail();
  const v1::Move& finish = trail.pending_move()->commit.move();
  const std::vector<const v1::Check*> bad = ChecksToMend(checked);
  if (bad.empty() ||
      (finish.mode() != v1::MODE_MODEL && !trail.submission().has_agent()) ||
      trail.patch_step() == nullptr) {
    return "";
  }
  // The executor may have lost the agent's files, and the patch would go too.
  if (std::ranges::any_of(
          std::span(trail.steps()).subspan(trail.patch_step()->number()),
          &StepRecords::was_cut_off)) {
    return "";
  }
  ASSIGN_OR_RETURN(const v1::Chore chore, task.Chore());
  ASSIGN_OR_RETURN(const auto proposal,
                   task.BlobAs<v1::Proposal>(finish.finish()));
  ASSIGN_OR_RETURN(const bool is_new, IsNewPatch(task));
  if (!is_new || !chore.reworks() || !proposal.cut_short().empty() ||
      !MayRework(trail, chore)) {
    return "";
  }

  std::string advice =
      "The task is not finished. The vault ran the checks on your patch, in a "
      "clean copy that has no ignored files, and not all of them passed. Your "
      "files are as you left them.";
  std::string details;
  if (!checked.results.setup_error().empty())
    details = checked.results.setup_error() + "\n";
  if (checked.results.dependencies_refused()) {
    advice +=
        " Your patch changes the dependencies, but the checks had only those "
        "of the base.";
  }
  for (const v1::Check* check : bad) {
    if (check->patched_step() > 0) {
      absl::StrAppend(&advice, " The whole output of '", check->name(),
                      "' is in /input/step-", check->patched_step(),
                      ".stderr.");
    }
    ASSIGN_OR_RETURN(
        const std::string failure,
        DescribeFailure(task, *check, kReworkOutputBytes / bad.size()));
    details += failure;
  }
  return absl::StrCat(
      advice,
      " Mend the cause, without weakening a test or changing how tests are "
      "run, and call `finish` again with a summary of all your work. If the "
      "failure is not your doing, or is what the task asks for, call `finish` "
      "again with the patch unchanged, and say what fails and why.",
      std::string(kEndOfAdvice), details);
}

}  // namespace agentvault::planner
