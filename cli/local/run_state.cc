#include "cli/local/run_state.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "lib/base/status.h"
#include "lib/base/time.h"

namespace agentvault::cli {
namespace {

Path LockFile(const Path& home) { return home / "run/supervisor.lock"; }

struct flock WholeFile() {
  struct flock lock = {};
  lock.l_type = F_WRLCK;
  return lock;
}

// The kernel names the lock's holder, so a stale pid is never signalled.
pid_t HolderOf(const Path& path) {
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct flock lock = WholeFile();
  return fcntl(file.get(), F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK
             ? lock.l_pid
             : 0;
}

}  // namespace

absl::StatusOr<RunState> RunState::Read(const Path& home) {
  RunState state;
  state.supervisor = FindSupervisor(home);
  const Json json =
      ParseJson(ReadFile(File(home)).value_or("")).value_or(nullptr);
  if (state.supervisor == 0 ||
      std::cmp_not_equal(CountOf(json, "pid"), state.supervisor)) {
    return Unavailable("the services are not running in ", home.string(),
                       "; start them with `agent-vault up --detach`");
  }
  state.http_url = TextOf(json, "http");
  state.ca_file = TextOf(json, "ca_file");
  for (const char* name : kServices) {
    const Json& entry = Member(Member(json, "services"), name);
    Service& service = state.services[name];
    service.pid = static_cast<pid_t>(CountOf(entry, "pid"));
    ASSIGN_OR_RETURN(service.grpc, Address::Parse(TextOf(entry, "grpc")));
    service.metrics_url = TextOf(entry, "metrics");
  }
  return state;
}

absl::StatusOr<RunState> RunState::Await(const Path& home) {
  const Clock::time_point deadline = Clock::now() + std::chrono::seconds(3);
  while (true) {
    absl::StatusOr<RunState> state = Read(home);
    if (state.ok() || FindSupervisor(home) == 0 || Clock::now() > deadline) {
      return state;
    }
    SleepFor({}, Millis(20));
  }
}

Json RunState::ToJson() const {
  Json json = {{"pid", supervisor},
               {"http", http_url},
               {"ca_file", ca_file.string()},
               {"grpc", services.at("gateway").grpc.ToString()}};
  for (const auto& [name, service] : services) {
    json["services"][name] = {{"pid", service.pid},
                              {"grpc", service.grpc.ToString()},
                              {"metrics", service.metrics_url}};
  }
  return json;
}

absl::StatusOr<UniqueFd> LockAsSupervisor(const Path& home) {
  UniqueFd file(
      open(LockFile(home).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!file.valid()) return SystemError(LockFile(home).string());
  const struct flock lock = WholeFile();
  if (fcntl(file.get(), F_SETLK, &lock) != 0 || HolderOf(home) != 0) {
    return Precondition("the services are already running in ", home.string());
  }
  return file;
}

absl::StatusOr<UniqueFd> MarkAsSupervised(const Path& home) {
  UniqueFd directory(open(home.c_str(), O_RDONLY | O_CLOEXEC));
  if (!directory.valid()) return SystemError("cannot open " + home.string());
  // A directory takes no write lock. If it takes no lock at all, the first lock
  // suffices.
  struct flock lock = WholeFile();
  lock.l_type = F_RDLCK;
  fcntl(directory.get(), F_SETLK, &lock);
  return directory;
}

pid_t FindSupervisor(const Path& home) {
  const pid_t holder = HolderOf(LockFile(home));
  return holder != 0 ? holder : HolderOf(home);
}

absl::StatusOr<bool> StopServices(const Path& home) {
  const pid_t supervisor = FindSupervisor(home);
  if (supervisor <= 0) return false;
  kill(supervisor, SIGTERM);
  const Clock::time_point deadline = Clock::now() + std::chrono::minutes(3);
  while (FindSupervisor(home) == supervisor) {
    if (Clock::now() > deadline) {
      return Unavailable("process ", supervisor, " did not stop");
    }
    SleepFor({}, Millis(10));
  }
  return true;
}

Path LogFileOf(const Path& home, const std::string& program) {
  return home / "logs" / (program + ".log");
}

std::string UrlOf(const Settings& settings, const std::string& port,
                  const Address& address) {
  const bool plain = settings.TlsOf("gateway", port).empty();
  return (plain ? "http://" : "https://") + address.ToString();
}

}  // namespace agentvault::cli
