#include <unistd.h>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "cli/commands/commands.h"
#include "cli/connection.h"
#include "cli/local/home.h"
#include "cli/local/ports.h"
#include "cli/local/posix.h"
#include "cli/local/run_state.h"
#include "cli/local/supervisor.h"
#include "cli/local_token.h"
#include "lib/base/status.h"
#include "lib/base/subprocess.h"
#include "lib/config/env_files.h"

namespace agentvault::cli {
namespace {

struct UpFlags : Flags {
  const bool& detach =
      Switch("-d,--detach",
             "Return when the services are ready, and leave them running");
  const std::optional<int>& port = Option<std::optional<int>>(
      "--port N",
      "The HTTP port (default: 8000); 0 picks free ports for all services",
      {.range = {{0, 65535}}});
};

absl::StatusOr<Subprocess> StartSupervisor(const Invocation& invocation,
                                           const UpFlags& flags) {
  const Path& home = invocation.settings.home;
  if (!Exists(invocation.settings.KeyFile("ledger")) &&
      !Exists(invocation.settings.RootKeyFile())) {
    RETURN_IF_ERROR(CreateHome(invocation.settings));
  }
  Environment environment = invocation.environment;
  RETURN_IF_ERROR(AssignPorts(flags.port, environment));
  environment["AGENT_VAULT_HOME"] = home;
  environment[kSettingsAreGiven] = "1";
  const Path log_file = LogFileOf(home, "supervisor");
  RETURN_IF_ERROR(MakeDirectories(log_file.parent_path()));
  const UniqueFd log(
      open(log_file.c_str(), O_WRONLY | O_TRUNC | O_CREAT | O_CLOEXEC, 0600));
  // Its error comes through a pipe, since on a full disk the log stays empty.
  std::array<int, 2> ends;
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return SystemError("pipe");
  const UniqueFd failure(ends[0]);
  UniqueFd report(ends[1]);
  Command command{
      .arguments = {ProgramDirectory() / "agent-vault", "supervise", "--json"},
      .output = report.get(),
      .error = log.get(),
      .parent_death_signal = flags.detach ? 0 : SIGTERM};
  for (const auto& [name, value] : environment) {
    command.environment.push_back(absl::StrCat(name, "=", value));
  }
  ASSIGN_OR_RETURN(Subprocess supervisor, Subprocess::Start(command));
  report.Reset();
  while (!RunState::Read(home).ok()) {
    const std::optional<int> code = supervisor.Wait(Millis(5));
    if (!code) continue;
    const std::string said =
        ReadAll(failure.get(), "its error", 1 << 16).value_or("");
    const std::string why = TextOf(ParseJson(said).value_or(nullptr), "error");
    return why.empty() ? Invalid("the supervisor exited with status ", *code,
                                 "; see ", log_file.string())
                       : Invalid(why);
  }
  return supervisor;
}

// Waits for the executor's self-test, so that problems are reported at once.
absl::StatusOr<v1::ExecutorStatus> AwaitExecutor(
    Connection& connection, std::vector<std::string>& warnings) {
  ASSIGN_OR_RETURN(const v1::LedgerStatus ledger,
                   connection.ledger().GetLedgerStatus());
  if (!ledger.problem().empty()) warnings.push_back(ledger.problem());
  const Clock::time_point deadline = Clock::now() + std::chrono::seconds(15);
  while (true) {
    absl::StatusOr<v1::ExecutorStatus> status = connection.GetExecutorStatus();
    if (!status.ok() || status->has_self_test() || !status->problem().empty() ||
        Clock::now() > deadline) {
      return status;
    }
    SleepFor({}, Millis(20));
  }
}

// As the owner. AGENT_VAULT_TOKEN may be meant for another vault.
absl::StatusOr<std::unique_ptr<Connection>> ConnectLocally(Invocation local) {
  Settings& settings = local.settings;
  // An owner who keeps the token elsewhere has not lost it.
  if (!settings.url.empty() || Exists(settings.LocalTokenFile())) {
    settings.token.clear();
  }
  settings.url.clear();
  ASSIGN_OR_RETURN(auto connection, Connection::Open(local));
  // Replace a token that is damaged or from another log, but not a revoked one.
  const absl::Status asked = connection->ledger().GetLedgerStatus().status();
  if (!settings.token.empty() || !IsUnknownToken(asked)) return connection;
  const absl::StatusOr<RenewedToken> renewed = RenewLocalToken(local);
  RETURN_IF_ERROR(Annotate(renewed.status(), asked.message()));
  Say("The local token was not valid. " + renewed->Describe(settings));
  return Connection::Open(local);
}

Exit Announce(const Invocation& invocation, bool already) {
  const Settings& settings = invocation.settings;
  ASSIGN_OR_RETURN(const RunState state, RunState::Await(settings.home));
  std::vector<std::string> warnings;
  const auto connection = ConnectLocally(invocation);
  const absl::StatusOr<v1::ExecutorStatus> executor =
      connection.ok() ? AwaitExecutor(**connection, warnings)
                      : connection.status();
  const std::string page =
      connection.ok()
          ? (*connection)->config().SignInLink().value_or(state.http_url)
          : state.http_url;
  if (!executor.ok()) {
    warnings.emplace_back(
        AdviseOnLocalToken(invocation, executor.status()).message());
  } else if (!executor->problem().empty()) {
    warnings.push_back("steps cannot run: " + executor->problem());
  }
  if (executor.ok() && !executor->unenforced().empty()) {
    warnings.push_back("this host cannot enforce these limits: " +
                       absl::StrJoin(executor->unenforced(), ", "));
  }
  for (const std::string& warning : warnings) Say("warning: " + warning);
  warnings.insert(warnings.end(), invocation.warnings.begin(),
                  invocation.warnings.end());

  const std::string backend = executor.ok() ? executor->backend() : "unknown";
  Json json = state.ToJson();
  json["token"] = ReadTokenFile(settings.LocalTokenFile()).value_or("");
  json["page"] = page;
  json["sandbox"] = backend;
  json["warnings"] = warnings;
  std::string text = absl::StrFormat(
      "Agent Vault is %s.\n  page     %s\n  REST     %s\n  gateway  %s\n  "
      "ledger   %s\n  sandbox  %s\n",
      already ? "already up" : "up", page, state.http_url, TextOf(json, "grpc"),
      state.services.at("ledger").grpc.ToString(), backend);
  if (!already) {
    absl::StrAppend(
        &text, "  model    ",
        settings.llm.url.empty() ? "none (mock mode)" : settings.llm.model,
        "\n");
  }
  absl::StrAppend(&text, "  token    ", settings.LocalTokenFile().string(),
                  "\n  logs     ", (settings.home / "logs").string(), "\n");
  return invocation.Show(json, text);
}

Exit Up(const Invocation& invocation, const UpFlags& flags) {
  const Path& home = invocation.settings.home;
  RETURN_IF_ERROR(CheckSettingNames(invocation.environment));
  // Two at once would both create keys.
  RETURN_IF_ERROR(MakeDirectories(home / "run"));
  UniqueFd lock = LockDirectory(home / "run");
  if (FindSupervisor(home) != 0) return Announce(invocation, /*already=*/true);

  const sigset_t signals =
      flags.detach ? sigset_t() : BlockSignals({SIGINT, SIGTERM, SIGHUP});
  ASSIGN_OR_RETURN(Subprocess supervisor, StartSupervisor(invocation, flags));
  lock.Reset();
  if (flags.detach) supervisor.Detach();
  RETURN_IF_ERROR(Announce(invocation, /*already=*/false).status());
  if (flags.detach) return kExitSuccess;

  Say("Press Ctrl-C to stop.");
  while (!supervisor.Wait(Millis(0))) {
    const timespec moment = {.tv_sec = 0, .tv_nsec = 500'000'000};
    if (sigtimedwait(&signals, nullptr, &moment) > 0) {
      supervisor.Signal(SIGTERM);
    }
  }
  return kExitSuccess;
}

Exit Down(const Invocation& invocation) {
  const Path& home = invocation.settings.home;
  ASSIGN_OR_RETURN(const bool stopped, StopServices(home));
  return invocation.Show(
      {{"stopped", stopped}},
      stopped ? "Agent Vault is down.\n"
              : "Nothing is running in " + home.string() + ".\n");
}

Exit RunSupervisor(const Invocation& invocation) {
  RETURN_IF_ERROR(Supervise(invocation.settings, invocation.environment));
  return kExitSuccess;
}

Exit ShowImageSettings(const Invocation& invocation) {
  Json json = Json::object();
  std::string text;
  for (const auto& [name, value] : invocation.environment) {
    if (!LooksLikeSetting(name)) continue;
    if (absl::StrContains(value, '\n'))
      return Invalid(name, " must be a single line");
    json[name] = value;
    absl::StrAppend(&text, name, "=", value, "\n");
  }
  return invocation.Show(json, text);
}

}  // namespace

void AddUpCommands(Subcommand& program) {
  program.Add("up", "Start and supervise the services", Up, Needs::kAll)
      .footer =
      "Settings come from the environment, then --env-file, then\n"
      "AGENT_VAULT_HOME/.env. See .env.example.";
  program.Add("down",
              "Stop the services; unfinished tasks resume at the next start",
              Down, Needs::kHome);
  // Hidden: `up` runs the first, and the image's build scripts run the second.
  program.Add("supervise", "", RunSupervisor, Needs::kAll);
  program.Add("image-settings", "", ShowImageSettings, Needs::kImage);
}

}  // namespace agentvault::cli
