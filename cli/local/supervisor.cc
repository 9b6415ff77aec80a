#include "cli/local/supervisor.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <list>
#include <ranges>
#include <vector>

#include "absl/strings/ascii.h"
#include "cli/local/ports.h"
#include "cli/local/posix.h"
#include "cli/local/run_state.h"
#include "lib/base/log.h"
#include "lib/base/status.h"
#include "lib/base/subprocess.h"
#include "lib/base/time.h"
#include "re2/re2.h"

namespace agentvault::cli {
namespace {

constexpr uintmax_t kMaxLogBytes = uintmax_t{64} << 20;

// Each service gets only what it needs; above all, only the planner gets the
// key.
std::vector<std::string> EnvironmentFor(const std::string& service,
                                        const Environment& all) {
  static const LazyRE2 kForAll = {
      "HOME|TZ|XDG_CACHE_HOME|DOCKER_HOST|TMPDIR|(A|UB|L|T)SAN_OPTIONS|AGENT_"
      "VAULT_.*"};
  static const LazyRE2 kProxy = {"(?i)(https?|all|no)_proxy"};
  std::vector<std::string> environment;
  for (const auto& [name, value] : all) {
    bool wanted = RE2::FullMatch(name, *kForAll) && name != "AGENT_VAULT_TOKEN";
    if (IsPlannerSetting(name)) wanted = service == "planner";
    // These call out: to the model, to witnesses and to forges.
    if (RE2::FullMatch(name, *kProxy)) {
      wanted = service != "executor";
    }
    if (wanted) environment.push_back(absl::StrCat(name, "=", value));
  }
  return environment;
}

// Returns the signal that came, or 0.
int AwaitSignal(const sigset_t& signals, Millis wait) {
  const timespec limit = absl::ToTimespec(absl::FromChrono(wait));
  return std::max(0, sigtimedwait(&signals, nullptr, &limit));
}

// The last whole line that was written at `start` or later, or "".
std::string LastLine(const Path& log, off_t start) {
  constexpr off_t kTailBytes = 16'384;
  const UniqueFd file(open(log.c_str(), O_RDONLY | O_CLOEXEC));
  const off_t end = lseek(file.get(), 0, SEEK_END);
  start = std::max(start, end - kTailBytes);
  if (end <= start) return "";
  std::string tail(end - start, '\0');
  if (pread(file.get(), tail.data(), tail.size(), start) != end - start ||
      !tail.ends_with('\n')) {
    return "";
  }
  absl::StripAsciiWhitespace(&tail);
  return tail.substr(tail.rfind('\n') + 1);
}

// Writes a block's worth, since the file's last block may have room left.
absl::Status CheckWritable(const Path& log) {
  const std::string what = "cannot write " + log.string();
  const UniqueFd file(
      open(log.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600));
  if (!file.valid()) return SystemError(what);
  const off_t size = lseek(file.get(), 0, SEEK_END);
  const absl::Status written =
      WriteAll(file.get(), std::string(4096, '\n')).ok() ? absl::OkStatus()
                                                         : SystemError(what);
  std::error_code ignored;
  std::filesystem::resize_file(log, size, ignored);
  return written;
}

class Service {
 public:
  Service(std::string name, const Path& home, const Environment& environment)
      : name_(std::move(name)),
        log_(LogFileOf(home, name_)),
        environment_(EnvironmentFor(name_, environment)) {}

  const std::string& name() const { return name_; }
  pid_t pid() const { return process_ ? process_->pid() : 0; }
  bool running() { return process_ && !process_->Wait(Millis(0)); }

  absl::Status Start() {
    std::error_code missing;
    if (std::filesystem::file_size(log_, missing) > kMaxLogBytes && !missing) {
      std::rename(log_.c_str(), (log_.string() + ".1").c_str());
    }
    const UniqueFd log(
        open(log_.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600));
    log_start_ = lseek(log.get(), 0, SEEK_END);
    started_ = Clock::now();
    ASSIGN_OR_RETURN(Subprocess process,
                     Subprocess::Start({.arguments = {ProgramDirectory() /
                                                      ("agent-vault-" + name_)},
                                        .environment = environment_,
                                        .output = log.get(),
                                        .error = log.get(),
                                        .parent_death_signal = SIGINT}));
    process_.emplace(std::move(process));
    return absl::OkStatus();
  }

  // One that dies at once is started no more than once a second.
  bool RestartIfDue() {
    if (Clock::now() - started_ < Millis(1000)) return false;
    LogWarning("restarting a service that exited", {{"program", name_}});
    if (const absl::Status started = Start(); !started.ok()) {
      LogError(started.message());
    }
    return true;
  }

  void Stop() {
    if (!process_) return;
    // With the gateway gone first, a drain would wait in vain.
    process_->Signal(SIGINT);
    process_->Wait(std::chrono::seconds(30));
    process_.reset();
  }

  absl::Status StartupError() {
    const std::optional<int> code =
        process_ ? process_->Wait(Millis(0)) : std::nullopt;
    const std::string line = LastLine(log_, log_start_);
    std::string why = TextOf(ParseJson(line).value_or(nullptr), "message");
    if (why.empty()) why = line;
    // It could not log why, or only what came before.
    if (const absl::Status log = code ? CheckWritable(log_) : absl::OkStatus();
        !log.ok()) {
      why =
          absl::StrCat(log.message(),
                       why.empty() ? "" : "; its last log message was: ", why);
    }
    if (why.empty()) {
      why = code ? absl::StrCat("it exited with status ", *code)
                 : "it did not open its port within ten minutes";
    }
    return Precondition("the ", name_, " did not start: ", why);
  }

 private:
  const std::string name_;
  const Path log_;
  const std::vector<std::string> environment_;
  std::optional<Subprocess> process_;
  Clock::time_point started_;
  off_t log_start_ = 0;
};

absl::Status StartAll(std::list<Service>& services, const Settings& settings) {
  const auto await = [&settings](Service& service) {
    const Clock::time_point deadline = Clock::now() + std::chrono::minutes(10);
    while (!IsListening(settings.AddressesOf(service.name()).grpc)) {
      if (!service.running() || Clock::now() > deadline) {
        return service.StartupError();
      }
      SleepFor({}, Millis(5));
    }
    return absl::OkStatus();
  };
  for (Service& service : services) {
    RETURN_IF_ERROR(service.Start());
    // The others all begin by calling it.
    if (service.name() == "ledger") RETURN_IF_ERROR(await(service));
  }
  for (Service& service : services) RETURN_IF_ERROR(await(service));
  return absl::OkStatus();
}

absl::Status Publish(const std::list<Service>& services,
                     const Settings& settings) {
  RunState state{.supervisor = getpid(),
                 .http_url = UrlOf(settings, "http", settings.http),
                 .ca_file = settings.TlsOf("gateway").ca};
  for (const Service& service : services) {
    const auto& [grpc, metrics] = settings.AddressesOf(service.name());
    state.services[service.name()] = {
        service.pid(), grpc, UrlOf(settings, "metrics", metrics) + "/metrics"};
  }
  return WriteFile(RunState::File(settings.home), DumpJson(state.ToJson(), 2));
}

// With the home gone, no command could find the services to stop them.
bool IsDeleted(const UniqueFd& directory) {
  struct stat status;
  return fstat(directory.get(), &status) == 0 && status.st_nlink == 0;
}

}  // namespace

absl::Status Supervise(const Settings& settings,
                       const Environment& environment) {
  const sigset_t signals = BlockSignals({SIGTERM, SIGINT, SIGHUP, SIGCHLD});
  ASSIGN_OR_RETURN(const UniqueFd lock, LockAsSupervisor(settings.home));
  ASSIGN_OR_RETURN(const UniqueFd home, MarkAsSupervised(settings.home));
  if (chdir("/") != 0) return SystemError("cannot enter /");
  StartLogging("supervisor");

  std::list<Service> services;
  for (const char* name : kServices)
    services.emplace_back(name, settings.home, environment);
  absl::Status status = StartAll(services, settings);
  if (status.ok()) status = Publish(services, settings);
  for (bool all_running = false; status.ok();) {
    const int signal =
        AwaitSignal(signals, all_running ? Millis(1000) : Millis(100));
    if ((signal != 0 && signal != SIGCHLD) || IsDeleted(home)) break;
    // Not its parents too, in case the home has been moved.
    if (!Exists(RunState::File(settings.home))) {
      mkdir((settings.home / "run").c_str(), 0700);
      Publish(services, settings).IgnoreError();
    }
    all_running = true;
    for (Service& service : services) {
      if (service.running()) continue;
      all_running = false;
      if (service.RestartIfDue()) Publish(services, settings).IgnoreError();
    }
  }
  // The ledger goes last, so that the others can record how they stopped.
  for (Service& service : std::views::reverse(services)) service.Stop();
  unlink(RunState::File(settings.home).c_str());
  return status;
}

}  // namespace agentvault::cli
