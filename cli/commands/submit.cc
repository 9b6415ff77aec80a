#include <unistd.h>

#include <csignal>
#include <thread>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "cli/arguments.h"
#include "cli/commands/commands.h"
#include "cli/connection.h"
#include "cli/follow.h"
#include "cli/task_text.h"
#include "lib/base/proto_json.h"
#include "lib/base/text.h"
#include "lib/catalog/limits.h"
#include "lib/catalog/request.h"
#include "lib/crypto/crypto.h"

namespace agentvault::cli {
namespace {

// The request id makes it safe to send again while a service restarts.
absl::StatusOr<std::string> Send(Connection& connection,
                                 const v1::SubmitRequest& request) {
  const Clock::time_point deadline = Clock::now() + std::chrono::seconds(3);
  while (true) {
    const absl::StatusOr<v1::SubmitResponse> response =
        connection.Submit(request);
    if (response.ok()) return response->task_id();
    if (!absl::IsUnavailable(response.status()) || Clock::now() > deadline) {
      return response.status();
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

// Cancels the task on the first Ctrl-C. Made before any other thread starts.
class InterruptHandler {
 public:
  InterruptHandler() {
    sigemptyset(&signals_);
    sigaddset(&signals_, SIGINT);
    sigaddset(&signals_, SIGUSR1);  // Only to end the wait.
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  }

  // The handler runs until the returned object is destroyed.
  std::jthread CancelOnInterrupt(Connection& connection,
                                 const std::string& task_id) {
    return std::jthread(
        [this, &connection, task_id](const std::stop_token& stop) {
          const std::stop_callback wake(
              stop, [self = pthread_self()] { pthread_kill(self, SIGUSR1); });
          if (sigwaitinfo(&signals_, nullptr) != SIGINT) return;
          Say("Cancelling. Press Ctrl-C again to leave at once.");
          if (!connection.Cancel(task_id).ok() ||
              sigwaitinfo(&signals_, nullptr) == SIGINT) {
            _exit(128 + SIGINT);
          }
        });
  }

 private:
  sigset_t signals_;
};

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

}  // namespace

absl::StatusOr<v1::SubmitRequest> MakeRequest(const SubmitOptions& options) {
  v1::SubmitRequest request;
  request.set_request_id(NewUuid());
  request.set_task(ToUtf8(options.task));
  request.set_chore(ToUtf8(options.chore));
  request.set_base(ToUtf8(options.base));
  request.set_head(ToUtf8(options.head));
  request.mutable_command()->Assign(options.command.begin(),
                                    options.command.end());
  request.set_repo(ToUtf8(RepositoryArgument(options.repo)));
  if (!options.timeout.empty()) {
    ASSIGN_OR_RETURN(const Millis timeout, ParseDuration(options.timeout));
    request.set_timeout_ms(timeout.count());
  }
  if (!options.context_file.empty()) {
    ASSIGN_OR_RETURN(
        *request.mutable_context_bytes(),
        options.context_file == "-"
            ? ReadAll(STDIN_FILENO, "the context", kMaxContextBytes)
            : ReadFile(options.context_file, kMaxContextBytes));
  }
  return request;
}

Exit Submit(const Invocation& invocation, const SubmitOptions& options) {
  FailOn fail_on{.must_examine = options.chore.empty() ||
                                 !options.context_file.empty() ||
                                 !options.base.empty()};
  if (!options.fail_on.empty()) {
    ASSIGN_OR_RETURN(fail_on.severity,
                     ParseEnum<v1::Finding::Severity>(
                         absl::AsciiStrToLower(options.fail_on)));
  }
  ASSIGN_OR_RETURN(const v1::SubmitRequest request, MakeRequest(options));
  fail_on.must_review = options.chore.empty() && HasChange(request);
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  ASSIGN_OR_RETURN(const std::string task_id, Send(*connection, request));
  return ShowNewTask(invocation, *connection, task_id, options.wait, fail_on);
}

Exit Rerun(const Invocation& invocation, const std::string& id, bool wait) {
  v1::RerunRequest request;
  request.set_task_id(ToUtf8(id));
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  ASSIGN_OR_RETURN(const v1::SubmitResponse response,
                   connection->Rerun(request));
  return ShowNewTask(invocation, *connection, response.task_id(), wait, {});
}

Exit Exec(const Invocation& invocation, const SubmitOptions& options) {
  if (options.command.empty()) {
    return Invalid("give a command: agent-vault exec -- COMMAND...");
  }
  ASSIGN_OR_RETURN(const v1::SubmitRequest request, MakeRequest(options));
  InterruptHandler interrupts;
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  ASSIGN_OR_RETURN(const std::string task_id, Send(*connection, request));
  const std::jthread handler =
      interrupts.CancelOnInterrupt(*connection, task_id);
  ASSIGN_OR_RETURN(const v1::Task task,
                   Follow(*connection, task_id, /*show_steps=*/false));
  if (invocation.json) {
    const bool started = !task.steps().empty() && task.steps(0).has_start();
    return invocation.Show(ToFullJson(task), "",
                           started ? kExitSuccess : kExitNegative);
  }
  if (!task.steps().empty()) {
    const v1::StepResult& result = task.steps(0).result();
    RETURN_IF_ERROR(PassOn(STDOUT_FILENO, task.stdout(), result.stdout()));
    RETURN_IF_ERROR(PassOn(STDERR_FILENO, task.stderr(), result.stderr()));
  }
  for (const v1::Block& block : task.blocks()) {
    Say("agent-vault: " + DescribeBlock(block) + DescribeRemedy(block));
  }
  if (!task.blocks().empty()) Say("agent-vault: signed into task " + task_id);
  if (!task.error().empty()) Say("agent-vault: " + task.error());
  return task.has_exit_code() ? static_cast<int>(task.exit_code())
                              : kExitNegative;
}

}  // namespace agentvault::cli
