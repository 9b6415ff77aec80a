#include "services/executor/warden/supervisor.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <utility>

#include "services/executor/warden/launcher.h"
#include "services/executor/warden/processes.h"
#include "services/executor/warden/routine.h"

namespace agentvault::warden {
namespace {

constexpr Millis kCheckInterval{250};

uint64_t InMillis(auto duration) {
  return std::chrono::duration_cast<Millis>(duration).count();
}

}  // namespace

Supervisor::Supervisor(Channel& channel, Confinement& confinement)
    : channel_(channel),
      confinement_(confinement),
      tally_(confinement.setup.rows_per_class()),
      output_(confinement.setup, /*is_error=*/false),
      errors_(confinement.setup, /*is_error=*/true) {
  sigset_t children;
  sigemptyset(&children);
  sigaddset(&children, SIGCHLD);
  sigprocmask(SIG_SETMASK, &children, nullptr);
  child_signals_.Reset(signalfd(-1, &children, SFD_CLOEXEC | SFD_NONBLOCK));
  Require(child_signals_.valid(), "signalfd");
}

Finished Supervisor::Supervise(const Run& run) {
  Resources resources(confinement_.setup, tally_);
  const Clock::time_point start = Clock::now();
  const Clock::time_point deadline = start + Millis(run.timeout_ms());
  if (run.relay()) relay_.ListenForProxy();
  if (run.has_agent()) {
    relay_.ListenForModel([this](int socket) {
      const bool is_admitted = watch_.agent && watch_.agent->Admits(socket);
      if (!is_admitted) tally_.Add(AgentGuard::NotTheAgent());
      return is_admitted;
    });
  }
  Launch launch =
      StartStep(confinement_, run, output_.write_end(), errors_.write_end());
  first_process_ = launch.pid;
  if (run.has_agent()) watch_.agent.emplace(launch.pid, run.agent());
  if (run.reports_programs()) watch_.programs.emplace(launch.pid, tally_);
  Monitor monitor(std::move(launch.listener), confinement_.filter,
                  confinement_.files, resolver_, tally_, watch_,
                  [&] { resources.CheckScratch(); });

  ObeyOrders();
  bool timed_out = false;
  while (
      !ServeUntil(std::min(Clock::now() + kCheckInterval, deadline), monitor) &&
      resources.Check()) {
    timed_out = Clock::now() >= deadline;
    if (timed_out) break;
  }
  if (timed_out) {
    RecordTimeout(run);
  } else if (wait_status_) {
    RecordLeftovers(monitor);
  }
  // As PID 1, this reaches every process in the sandbox but the warden.
  do {
    kill(-1, SIGKILL);
  } while (Reap(0));
  const auto reaped = std::chrono::system_clock::now().time_since_epoch();
  // A lookup that nobody waited for is still an attempt.
  for (pollfd query = {resolver_.fd(), POLLIN, 0}; poll(&query, 1, 0) > 0;) {
    monitor.AnswerQuery();
  }
  // So is a request whose answer nobody waited for.
  while (relay_.Serve()) {
  }
  resources.Check();
  if (run.prepares()) resources.WalkVolumes();
  if (!confinement_.setup.builds().empty() && wait_status_ == 0)
    resources.SealEnvironment();

  Finished finished = tally_.totals();
  const int status = wait_status_.value_or(SIGKILL);
  WIFEXITED(status) ? finished.set_exit_code(WEXITSTATUS(status))
                    : finished.set_signal(WTERMSIG(status));
  if (timed_out) {
    finished.set_cause(Finished::CAUSE_TIMED_OUT);
  } else if (kill_ordered_) {
    finished.set_cause(Finished::CAUSE_KILLED);
  } else if (resources.had_oom_kill() &&
             (finished.signal() == SIGKILL ||
              finished.exit_code() == 128 + SIGKILL)) {
    finished.set_cause(Finished::CAUSE_OUT_OF_MEMORY);
  }
  *finished.mutable_stdout() = output_.Finish();
  *finished.mutable_stderr() = errors_.Finish();
  finished.set_wall_ms(InMillis(Clock::now() - start));
  finished.set_last_reaped_unix_ms(InMillis(reaped));
  resources.FillUsage(finished);
  return finished;
}

bool Supervisor::ServeUntil(Clock::time_point deadline, Monitor& monitor) {
  enum Source : uint8_t {
    kCalls,
    kQueries,
    kOutput,
    kErrors,
    kChildren,
    kOrders,
    kRelay
  };
  std::array<pollfd, 7> sources = {{{monitor.listener(), POLLIN, 0},
                                    {resolver_.fd(), POLLIN, 0},
                                    {output_.read_end(), POLLIN, 0},
                                    {errors_.read_end(), POLLIN, 0},
                                    {child_signals_.get(), POLLIN, 0},
                                    {STDIN_FILENO, POLLIN, 0},
                                    {relay_.fd(), POLLIN, 0}}};
  const bool was_running = !wait_status_;
  while (!kill_ordered_ && has_children_ && was_running == !wait_status_) {
    const Clock::duration left = deadline - Clock::now();
    if (left <= Millis(0)) return false;
    poll(sources.data(), sources.size(), static_cast<int>(InMillis(left)) + 1);
    // Queries first, so that a name is known before a connection to it.
    if (sources[kQueries].revents != 0) monitor.AnswerQuery();
    if ((sources[kCalls].revents & POLLIN) != 0) monitor.AnswerCall();
    if (sources[kOutput].revents != 0) output_.Pump();
    if (sources[kErrors].revents != 0) errors_.Pump();
    if (sources[kRelay].revents != 0) relay_.Serve();
    if (sources[kOrders].revents != 0) {
      channel_.Fill();
      ObeyOrders();
    }
    if (signalfd_siginfo signal;
        sources[kChildren].revents != 0 &&
        read(child_signals_.get(), &signal, sizeof signal) > 0) {
      while (Reap(WNOHANG)) {
      }
    }
  }
  return true;
}

void Supervisor::ObeyOrders() {
  while (std::optional<Order> order = channel_.Buffered()) {
    kill_ordered_ |= order->kill();
    if (order->has_traffic()) relay_.Take(*order->mutable_traffic());
  }
}

bool Supervisor::Reap(int options) {
  int status = 0;
  const pid_t pid = waitpid(-1, &status, options | __WALL);
  if (pid < 0) has_children_ = false;
  if (pid <= 0) return false;
  if (watch_.programs) watch_.programs->AfterWait(pid, status);
  // A process can make its parent its tracer, which then hears of its stops.
  if (pid == first_process_ && !WIFSTOPPED(status)) wait_status_ = status;
  return true;
}

void Supervisor::RecordTimeout(const Run& run) {
  // A shell only waits for its command: look at whatever is busy, or newest.
  const std::vector<Process> processes = LiveProcesses();
  const auto busy = std::ranges::find_if(processes, &Process::busy);
  pid_t suspect = processes.empty() ? first_process_ : processes.back().pid;
  if (busy != processes.end()) suspect = busy->pid;
  const uint64_t limit = run.timeout_ms();
  const std::string process = CommandLine(suspect);
  tally_.Add({kTimeBomb, "run past",
              "the timeout of " + (limit % 1000 == 0
                                       ? std::to_string(limit / 1000) + " s"
                                       : std::to_string(limit) + " ms"),
              DescribeWhereabouts(suspect)},
             "", process);
}

// A helper that is just finishing, such as the end of a pipeline, has not been
// left behind. So this waits while any is busy, and briefly if all are asleep.
void Supervisor::RecordLeftovers(Monitor& monitor) {
  constexpr int kQuietChecks = 5;
  const Clock::time_point limit = Clock::now() + Millis(1000);
  for (int quiet = 0; quiet < kQuietChecks && Clock::now() < limit;) {
    if (ServeUntil(Clock::now() + Millis(10), monitor)) return;
    quiet =
        std::ranges::any_of(LiveProcesses(), &Process::busy) ? 0 : quiet + 1;
  }
  for (const Process& process : LiveProcesses()) {
    // By its program's path, since a process chooses its own command line.
    const std::string program =
        ReadLink("/proc/" + std::to_string(process.pid) + "/exe").value_or("");
    if (const std::string routine =
            RoutineEntry(confinement_.setup, "leave running " + program);
        !routine.empty()) {
      tally_.AddProbe(routine);
      continue;
    }
    const std::string command = CommandLine(process.pid);
    tally_.Add({kPersistentProcess, "leave running", command,
                "killed when the step ended"},
               "", command);
  }
}

}  // namespace agentvault::warden
