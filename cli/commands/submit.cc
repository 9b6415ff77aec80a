#include <unistd.h>

#include <thread>

#include "cli/commands/shared_flags.h"
#include "cli/connection.h"
#include "cli/follow.h"
#include "cli/local/posix.h"
#include "cli/task_text.h"
#include "lib/base/proto_json.h"

namespace agentvault::cli {
namespace {

// The request id makes it safe to send again while a service restarts.
absl::StatusOr<v1::SubmitResponse> Send(Connection& connection,
                                        const v1::SubmitRequest& request) {
  const Clock::time_point deadline = Clock::now() + std::chrono::seconds(3);
  while (true) {
    absl::StatusOr<v1::SubmitResponse> response = connection.Submit(request);
    if (!absl::IsUnavailable(response.status()) || Clock::now() > deadline) {
      return response;
    }
    SleepFor({}, Millis(200));
  }
}

Exit ShowNewTask(const Invocation& invocation, Connection& connection,
                 const std::string& task_id, bool wait, const FailOn& fail_on) {
  if (wait) {
    if (!invocation.json) Say("Task " + task_id);
    return FollowAndShow(invocation, connection, task_id, fail_on);
  }
  if (!invocation.json) return invocation.Show({}, task_id + "\n");
  const absl::StatusOr<v1::Task> task = connection.Get(task_id);
  return invocation.Show(
      task.ok() ? ToFullJson(*task) : Json{{"task_id", task_id}}, "");
}

// Cancels the task on the first Ctrl-C, until the result is destroyed.
// `signals` are SIGINT and SIGUSR1, which only ends the wait. Both must be
// blocked.
std::jthread CancelOnInterrupt(const sigset_t& signals, Connection& connection,
                               const std::string& task_id) {
  return std::jthread(
      [signals, &connection, task_id](const std::stop_token& stop) {
        const std::stop_callback wake(
            stop, [self = pthread_self()] { pthread_kill(self, SIGUSR1); });
        if (sigwaitinfo(&signals, nullptr) != SIGINT) return;
        Say("Cancelling the task. Press Ctrl-C again to exit without waiting.");
        if (!connection.Cancel(task_id).ok() ||
            sigwaitinfo(&signals, nullptr) == SIGINT) {
          _exit(128 + SIGINT);
        }
      });
}

// On a terminal, the command's bytes are shown as text and never acted on.
absl::Status PassOn(int fd, std::string bytes, const v1::Output& output) {
  if (output.dropped_bytes() > 0) {
    Say(absl::StrCat("agent-vault: ", output.dropped_bytes(),
                     " bytes of standard ",
                     fd == STDOUT_FILENO ? "output" : "error",
                     " were dropped after the first ", output.head_bytes()));
  }
  if (isatty(fd) == 1) bytes = Printable(bytes);
  return WriteAll(fd, bytes);
}

struct SubmitFlags : InputFlags {
  const std::string& task = Option("TASK", "What to do, in plain words",
                                   {.required = true, .may_be_empty = true});
  const std::string& chore = Option(
      "--chore NAME", "The chore to run (default: chosen from the task's text)",
      {.may_be_empty = true});
  const std::string& agent =
      Option("--agent NAME",
             "A coding agent to do the work, such as codex; see `agent list`",
             {.may_be_empty = true});
  const bool& wait =
      Switch("--wait", "Show the task's steps as they run, then its result");
  const std::string& fail_on =
      Option("--fail-on SEVERITY",
             "Exit 1 for an incomplete result, a patch that its checks do not "
             "prove, or a finding at least this "
             "severe: info, low, medium, high or critical",
             {.needs = "--wait"});
};

Exit Submit(const Invocation& invocation, const SubmitFlags& flags) {
  ASSIGN_OR_RETURN(v1::SubmitRequest request,
                   flags.ToRequest(flags.task, flags.chore));
  request.set_agent(ToUtf8(flags.agent));
  request.set_return_chore(true);
  ASSIGN_OR_RETURN(
      const FailOn fail_on,
      FailOn::For(flags.fail_on, request, !flags.context_file.empty()));
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  ASSIGN_OR_RETURN(const v1::SubmitResponse response,
                   Send(*connection, request));
  if (flags.chore.empty() && flags.agent.empty() && !response.chore().empty() &&
      !invocation.json) {
    Say(absl::StrCat(
        "Chore: ", OneLine(response.chore()),
        " (chosen from the task's words; --chore NAME overrides it)"));
  }
  return ShowNewTask(invocation, *connection, response.task_id(), flags.wait,
                     fail_on);
}

struct RerunFlags : TaskIdFlag {
  const bool& wait =
      Switch("--wait", "Show the task's steps as they run, then its result");
};

Exit Rerun(const Invocation& invocation, const RerunFlags& flags) {
  const auto request = ForTask<v1::RerunRequest>(flags.id);
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  ASSIGN_OR_RETURN(
      const v1::SubmitResponse response,
      connection->CallGateway(&GatewayStub::Rerun, request, kLongDeadline));
  return ShowNewTask(invocation, *connection, response.task_id(), flags.wait,
                     {});
}

struct TimeoutFlag : virtual Flags {
  const std::string& timeout = Option(
      "--timeout DURATION", "The time limit, such as 90s or 5m (default: 60s)",
      {.may_be_empty = true});
};

struct ExecFlags : TimeoutFlag, InputFlags {};

Exit Exec(const Invocation& invocation, const ExecFlags& flags) {
  if (invocation.command.empty())
    return Invalid("give a command: agent-vault exec -- COMMAND...");
  ASSIGN_OR_RETURN(v1::SubmitRequest request, flags.ToRequest("", ""));
  request.mutable_command()->Assign(invocation.command.begin(),
                                    invocation.command.end());
  if (!flags.timeout.empty()) {
    ASSIGN_OR_RETURN(const Millis timeout, ParseDuration(flags.timeout));
    request.set_timeout_ms(timeout.count());
  }
  const sigset_t signals = BlockSignals({SIGINT, SIGUSR1});
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  ASSIGN_OR_RETURN(const v1::SubmitResponse response,
                   Send(*connection, request));
  const std::string& task_id = response.task_id();
  const std::jthread handler = CancelOnInterrupt(signals, *connection, task_id);
  ASSIGN_OR_RETURN(const v1::Task task,
                   Follow(*connection, task_id, /*show_steps=*/false));
  // Jobs may have come before the command.
  const v1::Step& step = task.steps().empty() ? v1::Step::default_instance()
                                              : *task.steps().rbegin();
  const bool started = step.has_start() && !step.has_job();
  if (invocation.json) {
    return invocation.Show(ToFullJson(task), "",
                           started ? kExitSuccess : kExitNegative);
  }
  if (started) {
    const v1::StepResult& result = step.result();
    RETURN_IF_ERROR(PassOn(STDOUT_FILENO, task.stdout(), result.stdout()));
    RETURN_IF_ERROR(PassOn(STDERR_FILENO, task.stderr(), result.stderr()));
  }
  for (const v1::Block& block : task.blocks()) {
    Say("agent-vault: " + DescribeBlock(block) + DescribeRemedy(block));
  }
  if (!task.blocks().empty()) Say("agent-vault: recorded in task " + task_id);
  if (!task.error().empty()) Say("agent-vault: " + task.error());
  return task.has_exit_code() ? static_cast<int>(task.exit_code())
                              : kExitNegative;
}

}  // namespace

void AddSubmitCommands(Subcommand& program) {
  program.Add("submit", "Give the agent a task", Submit).footer =
      "Example:\n"
      "  git diff main | agent-vault submit 'review this' --context - --wait";
  program.Add("rerun", "Run a task again, on the latest commits of its refs",
              Rerun);
  program.Add("exec", "Run and record one command in a sandbox", Exec).footer =
      "Put COMMAND... after --. It runs with no shell, and its exit code is\n"
      "passed on: 124 means a timeout, and 126 that the policy refused it.\n\n"
      "Example:\n  agent-vault exec -- python3 -c 'print(6 * 7)'";
}

}  // namespace agentvault::cli
