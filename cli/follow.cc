#include "cli/follow.h"

#include <optional>
#include <set>

#include "absl/strings/str_join.h"
#include "cli/task_text.h"
#include "lib/base/proto_json.h"
#include "lib/base/text.h"
#include "lib/provenance/trail.h"

namespace agentvault::cli {
namespace {

constexpr std::chrono::seconds kReconnectLimit{60};

// Each message holds the whole task, so this says only what is new.
class Narrator {
 public:
  void Tell(const v1::Task& task) {
    if (!task.plan().empty()) {
      const std::string mode = DescribeMode(task.mode());
      const std::string plan =
          absl::StrCat("Plan", mode.empty() ? "" : " (" + mode + ")", ": ",
                       OneLine(absl::StrJoin(task.plan(), "; ")));
      Once(plan, plan);
    }
    for (const v1::Step& step : task.steps()) {
      const std::string name = absl::StrCat("Step ", step.number());
      Once(name, name + ": " + OneLine(step.title()));
      for (const v1::Block& block : task.blocks()) {
        if (block.step() == step.number()) {
          Once(block.commit(),
               "  " + DescribeBlock(block) + DescribeRemedy(block));
        }
      }
      if (step.outcome() != v1::OUTCOME_UNSPECIFIED) {
        Once(name + " ended", "  " + DescribeEnding(step));
      }
    }
  }

 private:
  void Once(const std::string& key, const std::string& line) {
    if (told_.insert(key).second) Say(line);
  }

  std::set<std::string> told_;
};

}  // namespace

absl::StatusOr<v1::Task> Follow(Connection& connection, const std::string& id,
                                bool show_steps) {
  Narrator narrator;
  v1::Task latest;
  std::optional<Clock::time_point> lost_at;
  while (true) {
    absl::Status status = connection.Watch(id, [&](const v1::Task& task) {
      lost_at.reset();
      if (show_steps) narrator.Tell(task);
      if (!task.waiting().empty() && task.waiting() != latest.waiting()) {
        Say("Waiting: " + task.waiting());
      }
      latest = task;
    });
    if (status.ok() || IsAtRest(latest.state())) return latest;
    if (!IsTransient(status)) return status;
    if (!lost_at) {
      lost_at = Clock::now();
      Say(absl::StrCat("Reconnecting: ", status.message()));
    }
    if (Clock::now() - *lost_at > kReconnectLimit) {
      return Annotate(status,
                      "the task is kept; see `agent-vault status " + id + "`");
    }
    SleepFor({}, Millis(200));
  }
}

Exit FollowAndShow(const Invocation& invocation, Connection& connection,
                   const std::string& id, v1::Finding::Severity fail_on) {
  ASSIGN_OR_RETURN(const v1::Task task,
                   Follow(connection, id, !invocation.json));
  // What was cut short may hide such a finding.
  const bool fails =
      fail_on != v1::Finding::SEVERITY_UNSPECIFIED &&
      (!task.proposal().cut_short().empty() ||
       std::ranges::any_of(task.proposal().findings(),
                           [&](const v1::Finding& finding) {
                             return finding.severity() >= fail_on;
                           }));
  if (fails && !invocation.json) {
    Say(task.proposal().cut_short().empty()
            ? "Failing, for a finding at or above " + NameOf(fail_on) + "."
            : "Failing, since the task was cut short and may hide a finding.");
  }
  const bool good = !fails &&
                    (task.state() == v1::TASK_STATE_DONE ||
                     task.state() == v1::TASK_STATE_AWAITING_APPROVAL) &&
                    task.audit().verdict() != v1::Audit::VERDICT_HOLD;
  return invocation.Show(
      ToFullJson(task),
      absl::StrCat("\n", DescribeResult(task), "\nTask ", task.task_id(), ": ",
                   NameOf(task.state()), "\n"),
      good ? kExitSuccess : kExitNegative);
}

}  // namespace agentvault::cli
