#include "services/executor/warden/processes.h"

#include <seccomp.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <ranges>

#include "services/executor/warden/filter.h"
#include "services/executor/warden/system.h"

namespace agentvault::warden {
namespace {

std::string ProcFile(pid_t pid, const char* name, size_t max_bytes = 4096) {
  return Slurp("/proc/" + std::to_string(pid) + "/" + name, max_bytes);
}

pid_t IdInStatus(pid_t thread, std::string_view key) {
  const std::string status =
      Slurp("/proc/" + std::to_string(thread) + "/status");
  return static_cast<pid_t>(ValueOf(status, key).value_or(0));
}

}  // namespace

std::string ModuleAt(pid_t pid, uint64_t address) {
  const std::string maps = ProcFile(pid, "maps", 512 << 10);
  for (const auto range : std::views::split(maps, '\n')) {
    // "START-END MODE OFFSET DEVICE INODE   NAME"
    const std::string line(range.begin(), range.end());
    char* rest = nullptr;
    const uint64_t start = std::strtoull(line.c_str(), &rest, 16);
    if (*rest != '-' || address < start ||
        address >= std::strtoull(rest + 1, &rest, 16)) {
      continue;
    }
    const size_t name = line.find_first_of("/[");
    if (name == std::string::npos) return "anonymous memory";
    const uint64_t offset = std::strtoull(rest + sizeof " rwxp", nullptr, 16);
    return line.substr(name) + "+" + Hex(address - start + offset);
  }
  return "an unknown module";
}

std::vector<Process> LiveProcesses() {
  std::vector<Process> processes;
  for (const std::string& name : NamesIn("/proc")) {
    const auto pid = static_cast<pid_t>(ValueOf(name, "").value_or(0));
    if (pid <= 1) continue;
    const std::string stat = ProcFile(pid, "stat");
    const size_t name_end = stat.rfind(") ");
    if (name_end == std::string::npos) continue;
    const char state = stat[name_end + 2];
    // A first thread can exit and leave the others running.
    if (state == 'Z' && NamesIn("/proc/" + name + "/task").size() <= 1) {
      continue;
    }
    processes.push_back({pid, state == 'R' || state == 'D'});
  }
  std::ranges::sort(processes, {}, &Process::pid);
  return processes;
}

pid_t ProcessOf(pid_t thread) { return IdInStatus(thread, "Tgid:"); }

pid_t ParentOf(pid_t thread) { return IdInStatus(thread, "PPid:"); }

std::string CommandLine(pid_t pid) {
  std::string line = ProcFile(pid, "cmdline", 300);
  if (line.empty()) line = ProcFile(pid, "comm");
  std::ranges::replace(line, '\0', ' ');
  line.erase(line.find_last_not_of(" \n") + 1);
  return line;
}

std::string DescribeWhereabouts(pid_t pid) {
  // "NUMBER ARGUMENTS... STACK COUNTER", where -1 means in no call.
  std::string state = ProcFile(pid, "syscall");
  for (int tries = 0; state.starts_with("running") && tries < 100; ++tries) {
    kill(pid, SIGSTOP);
    usleep(5000);
    state = ProcFile(pid, "syscall");
  }
  const size_t last = state.rfind(" 0x");
  if (last == std::string::npos) return "its program counter could not be read";
  const uint64_t counter = std::strtoull(&state[last], nullptr, 16);
  const auto number = static_cast<int>(std::strtol(state.c_str(), nullptr, 10));
  return "pc " + Hex(counter) + " in " + ModuleAt(pid, counter) +
         (number < 0 ? ", running"
                     : ", blocked in " +
                           Filter::NameOf(seccomp_arch_native(), number));
}

}  // namespace agentvault::warden
