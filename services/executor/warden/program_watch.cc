#include "services/executor/warden/program_watch.h"

#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "services/executor/warden/channel.h"
#include "services/executor/warden/processes.h"
#include "services/executor/warden/system.h"

namespace agentvault::warden {
namespace {

constexpr size_t kMaxArgumentsBytes = 256 << 10;
constexpr uint32_t kMaxDepth = 8;

std::string LoadedArguments(const Caller& process) {
  constexpr size_t kUsualBytes = 4096;
  const std::string path = process.ProcPath("cmdline");
  std::string arguments = Slurp(path, kUsualBytes);
  return arguments.size() < kUsualBytes ? arguments
                                        : Slurp(path, kMaxArgumentsBytes + 1);
}

std::string PassedArguments(Caller& caller, uint64_t list) {
  std::string arguments;
  for (; arguments.size() <= kMaxArgumentsBytes; list += sizeof list) {
    const uint64_t address = caller.Read<uint64_t>(list).value_or(0);
    if (address == 0) break;
    const std::optional<std::string> argument = caller.ReadString(address);
    arguments += argument
                     ? *argument
                     : caller.ReadBytes(address, 4096).value_or("") + "...";
    arguments += '\0';
  }
  return arguments;
}

Refusal HiddenProgram() {
  return {kPrivilegeEscalation, "run", "a program hidden from the warden"};
}

void Send(Program program, std::string path, std::string arguments) {
  program.set_path(std::move(path));
  program.set_is_cut(arguments.size() > kMaxArgumentsBytes);
  if (program.is_cut()) arguments.resize(kMaxArgumentsBytes);
  program.set_arguments(std::move(arguments));
  Report report;
  *report.mutable_program() = std::move(program);
  Channel::Send(report);
}

}  // namespace

Program ProgramWatch::Describe(pid_t thread) const {
  Program program;
  program.set_unix_ms(std::chrono::duration_cast<Millis>(
                          std::chrono::system_clock::now().time_since_epoch())
                          .count());
  program.set_pid(thread);
  program.set_directory(ReadLink(Caller(thread).ProcPath("cwd")).value_or(""));
  pid_t above = ParentOf(thread);
  program.set_parent(above);
  if (thread == command_) return program;
  uint32_t depth = 1;
  for (; above > 1 && above != command_ && depth < kMaxDepth; ++depth)
    above = ParentOf(above);
  program.set_depth(depth);
  return program;
}

Verdict ProgramWatch::BeforeExec(const Trap& trap) const {
  Caller& caller = trap.caller;
  const pid_t thread = caller.thread();
  // A thread whose last execve failed is still held. The kernel can end that
  // without a word, so it is asked: only a held thread can be interrupted.
  if (ptrace(PTRACE_SEIZE, thread, 0, PTRACE_O_TRACEEXEC) == 0 ||
      ptrace(PTRACE_INTERRUPT, thread, 0, 0) == 0) {
    return {};
  }
  const PathArguments where = trap.call.first;
  const std::string name =
      caller.ReadString(trap.arguments[where.path]).value_or("");
  if (caller.hidden()) return Verdict::Refuse(EACCES, HiddenProgram());
  Program program = Describe(thread);
  program.set_unconfirmed(true);
  Send(std::move(program),
       caller
           .Resolve(where.directory == kNone ? AT_FDCWD
                                             : trap.IntAt(where.directory),
                    name, /*follow_last=*/true)
           .value_or(name),
       PassedArguments(caller, trap.arguments[where.path + 1]));
  return {};
}

void ProgramWatch::AfterWait(pid_t pid, int status) const {
  if (!WIFSTOPPED(status)) return;
  const int event = status >> 16;
  if (event == PTRACE_EVENT_EXEC) {
    const Caller process(pid);
    if (std::optional<std::string> path = ReadLink(process.ProcPath("exe"))) {
      Send(Describe(pid), *std::move(path), LoadedArguments(process));
    } else if (errno == EACCES) {
      // A file that may be run but not read hides its process, and its name.
      tally_.Add(HiddenProgram(), "execve", CommandLine(pid));
      kill(pid, SIGKILL);
    }
  }
  // A signal that stopped it must still arrive.
  ptrace(PTRACE_DETACH, pid, 0, event == 0 ? WSTOPSIG(status) : 0);
}

}  // namespace agentvault::warden
