#include "cli/follow.h"

#include <optional>
#include <set>

#include "absl/strings/str_join.h"
#include "cli/task_text.h"
#include "lib/base/proto_json.h"
#include "lib/base/text.h"
#include "lib/task/trail.h"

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

// "" if it passes.
std::string WhyFail(const v1::Task& task, const FailOn& fail_on) {
  const v1::Proposal& proposal = task.proposal();
  if (fail_on.severity == v1::Finding::SEVERITY_UNSPECIFIED ||
      !task.has_proposal())
    return "";
  if (std::ranges::any_of(proposal.findings(), [&](const v1::Finding& finding) {
        return finding.severity() >= fail_on.severity;
      })) {
    return "for a finding at or above " + NameOf(fail_on.severity);
  }
  if (!proposal.incomplete().empty())
    return "since the result is incomplete and may hide a finding";
  if (proposal.examined().empty() &&
      (fail_on.must_examine || !task.merge_base().empty())) {
    return absl::StrCat("since the chore '", OneLine(task.chore()),
                        "' examined nothing for flaws; try --chore review");
  }
  if (fail_on.must_review && task.chore() != "review" &&
      task.merge_base().empty()) {
    return absl::StrCat("since the chore '", OneLine(task.chore()),
                        "' did not review the change; add --chore review, or "
                        "--chore ",
                        OneLine(task.chore()), " if you meant that");
  }
  return "";
}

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
                   const std::string& id, const FailOn& fail_on) {
  ASSIGN_OR_RETURN(const v1::Task task,
                   Follow(connection, id, !invocation.json));
  const std::string why = WhyFail(task, fail_on);
  const bool fails = !why.empty();
  if (fails && !invocation.json) Say("Failing, " + why + ".");
  const bool good = !fails &&
                    (task.state() == v1::TASK_STATE_DONE ||
                     task.state() == v1::TASK_STATE_AWAITING_APPROVAL) &&
                    task.audit().verdict() != v1::Audit::VERDICT_HOLD;
  return invocation.Show(
      ToFullJson(task),
      absl::StrCat("\n", DescribeResult(task), "\nTask ", task.task_id(), ": ",
                   DescribeState(task), "\n"),
      good ? kExitSuccess : kExitNegative);
}

}  // namespace agentvault::cli
