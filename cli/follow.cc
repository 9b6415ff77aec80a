#include "cli/follow.h"

#include <deque>
#include <optional>
#include <set>

#include "absl/strings/str_join.h"
#include "cli/job_text.h"
#include "cli/task_text.h"
#include "cli/timeline_text.h"
#include "lib/base/proto_json.h"
#include "lib/base/text.h"
#include "lib/report/checks_text.h"
#include "lib/task/trail.h"

namespace agentvault::cli {
namespace {

constexpr std::chrono::seconds kReconnectLimit{60};

// Each message holds the whole task, so this prints only what is new.
class ProgressPrinter {
 public:
  explicit ProgressPrinter(Connection& connection) : connection_(connection) {}

  void Update(const v1::Task& task) {
    if (!task.plan().empty()) {
      const std::string mode = DescribeMode(task.mode());
      const std::string plan =
          absl::StrCat("Plan", mode.empty() ? "" : " (" + mode + ")", ": ",
                       OneLine(absl::StrJoin(task.plan(), "; ")));
      Once(plan, plan);
    }
    for (int i = finished_; i < task.steps_size(); ++i) {
      const v1::Step& step = task.steps(i);
      if (i == finished_ && step.has_result()) ++finished_;
      const std::string name = absl::StrCat("Step ", step.number());
      if (step.has_job()) {
        StartJob(task, i, name);
      } else {
        Once(name, name + ": " + OneLine(step.title()));
      }
      const bool runs_agent = RunsAgent(task, step);
      if (runs_agent) ShowEvents(task, step);
      for (const v1::Block& block : task.blocks()) {
        if (block.step() == step.number() && !runs_agent) {
          Once(block.commit(),
               "  " + DescribeBlock(block) + DescribeRemedy(block));
        }
      }
      if (step.outcome() == v1::OUTCOME_UNSPECIFIED) continue;
      if (!step.has_job()) {
        Once(name + " ended", "  " + DescribeEnding(step));
      } else if (IsFailedJob(step) || step.job().check() > 0) {
        Once(name + " ended", absl::StrCat("  ", OneLine(step.title()), ": ",
                                           DescribeEnding(step)));
      }
    }
  }

 private:
  // A run of jobs has one heading. Of its jobs, only the slow ones that print
  // no result are announced.
  void StartJob(const v1::Task& task, int index, const std::string& name) {
    const v1::Step& step = task.steps(index);
    const std::string purpose = PurposeOfJobs(step);
    if (index == 0 || PurposeOfJobs(task.steps(index - 1)) != purpose)
      Once("From " + name, "Vault: " + purpose);
    if (step.job().kind() == v1::Job::KIND_FETCH ||
        step.job().kind() == v1::Job::KIND_INSTALL) {
      Once(name, "  " + OneLine(step.title()));
    }
  }

  // Those of later steps wait for their headings. After an error, the next
  // change asks again.
  void ShowEvents(const v1::Task& task, const v1::Step& step) {
    events_.set_task_id(task.task_id());
    ReadNewEvents(connection_, events_, [this](const v1::Event& event) {
      unshown_.push_back(event);
    }).IgnoreError();
    for (; !unshown_.empty() && unshown_.front().step() <= step.number();
         unshown_.pop_front())
      Say(DescribeEvent(unshown_.front()));
  }

  void Once(const std::string& key, const std::string& line) {
    if (printed_.insert(key).second) Say(line);
  }

  Connection& connection_;
  v1::ListEventsRequest events_;
  std::deque<v1::Event> unshown_;
  std::set<std::string> printed_;
  // So many steps, from the first on, can change no more.
  int finished_ = 0;
};

}  // namespace

absl::StatusOr<v1::Task> Follow(
    Connection& connection, const std::string& id, bool show_steps,
    const std::function<void(const v1::Task&)>& on_change) {
  ProgressPrinter progress(connection);
  v1::Task latest;
  std::optional<Clock::time_point> lost_at;
  while (true) {
    absl::Status status = connection.Watch(id, [&](const v1::Task& task) {
      lost_at.reset();
      if (on_change) on_change(task);
      if (show_steps) progress.Update(task);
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
      return Annotate(
          status, "the task is not lost; check it with `agent-vault status " +
                      id + "`");
    }
    SleepFor({}, Millis(200));
  }
}

Exit FollowAndShow(const Invocation& invocation, Connection& connection,
                   const std::string& id, const FailOn& fail_on) {
  ASSIGN_OR_RETURN(const v1::Task task,
                   Follow(connection, id, !invocation.json));
  const std::string why = fail_on.Reason(task);
  if (!why.empty() && !invocation.json) Say("Failing, because " + why + ".");
  return invocation.Show(
      ToFullJson(task),
      absl::StrCat("\n", DescribeResult(task), "\nTask ", task.task_id(), ": ",
                   DescribeState(task),
                   task.has_proof() ? ", " + ProofMark(task) : "", "\n"),
      fail_on.Passes(task) ? kExitSuccess : kExitNegative);
}

}  // namespace agentvault::cli
