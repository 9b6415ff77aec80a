#include "cli/audit/proof_text.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/report/checks_text.h"

namespace agentvault::cli {
namespace {

constexpr size_t kMaxListedTasks = 1000;

std::string DescribeSigned(const SignedChecks& task, bool of_task) {
  const Checks& checks = task.results.checks();
  const auto patched = std::ranges::find_if(checks, &v1::Check::patched_step);
  const bool has_patch = patched != checks.end() || task.is_proposed;
  std::string text = absl::StrCat(
      "\nChecks", of_task ? "" : " of task " + task.task_id,
      ", as the executor signed them:\n",
      DescribeChecks(checks, has_patch ? Trees::kBaseAndPatch : Trees::kBase,
                     /*most_names=*/of_task ? 200 : 10));
  if (!task.results.setup_error().empty()) {
    absl::StrAppend(&text, "  ", OneLine(task.results.setup_error(), 500),
                    "\n");
  }
  if (patched != checks.end() && !patched->tree().empty()) {
    absl::StrAppend(
        &text, "  Patched tree: ", OneLine(patched->tree(), 80),
        task.is_proposed ? ", the tree of the proposal" : "",
        task.is_approved ? " and of its approval" : "", "\n  Environment: ",
        patched->environment().empty() ? "the sandbox image alone"
                                       : OneLine(patched->environment(), 80),
        "\n");
  }
  if (task.proof)
    absl::StrAppend(&text, OneLine(task.proof->summary(), 3000), "\n");
  if (!task.has_content) {
    text +=
        "The commands and the tests' names are withheld or erased, so this "
        "does "
        "not show that the same tests ran. `export --content proposal` "
        "includes "
        "them.\n";
  }
  if (task.copy_differs) {
    text +=
        "Warning: the gateway's copy, which the approver saw, says something "
        "else of these runs. Another release may have written it.\n";
  }
  return text;
}

}  // namespace

absl::Status Proofs::Add(const Trail& trail) {
  ASSIGN_OR_RETURN(SignedChecks task, SignedChecks::Read(trail, log_));
  if (task.results.checks().empty() && task.results.setup_error().empty())
    return absl::OkStatus();
  if (tasks_.size() < kMaxListedTasks) {
    tasks_.push_back(std::move(task));
  } else {
    ++unlisted_;
  }
  return absl::OkStatus();
}

std::string Proofs::ToText(bool of_task) const {
  std::string text;
  for (const SignedChecks& task : tasks_) text += DescribeSigned(task, of_task);
  if (unlisted_ > 0) {
    absl::StrAppend(&text, "\nThe checks of ", Plural(unlisted_, "more task"),
                    " are not listed; export a shorter period.\n");
  }
  return text;
}

void Proofs::AddTo(Json& verdict, bool of_task) const {
  verdict["proofs"] = Json::array();
  verdict["proofs_not_listed"] = unlisted_;
  for (const SignedChecks& task : tasks_) {
    Json json = ToFullJson(task.results);
    if (of_task) verdict["checks"] = json["checks"];
    json.update({{"task_id", task.task_id},
                 {"proof", task.proof ? ToFullJson(*task.proof) : Json()},
                 {"has_content", task.has_content},
                 {"proposed", task.is_proposed},
                 {"approved", task.is_approved},
                 {"copy_differs", task.copy_differs}});
    verdict["proofs"].push_back(std::move(json));
  }
}

}  // namespace agentvault::cli
