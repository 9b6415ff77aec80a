#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "cli/commands/commands.h"
#include "cli/connection.h"
#include "cli/local/local_token.h"
#include "cli/local/ports.h"
#include "cli/local/run_state.h"
#include "lib/access/bootstrap.h"
#include "lib/base/embedded.h"
#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/base/subprocess.h"
#include "lib/config/env_files.h"
#include "re2/re2.h"

namespace agentvault::cli {
namespace {

// TOML takes each table once, so one from a guide could else not be added.
std::string AsComments(absl::string_view toml) {
  std::string text(toml);
  RE2::GlobalReplace(&text, R"((?m)^([^#\n]))", R"(# \1)");
  return text;
}

absl::Status MakeHome(const Settings& settings, const NewLog& log = {}) {
  RETURN_IF_ERROR(CreateLog(settings, log));
  // The policy is written out in full, since its text is what auditors see.
  for (const auto& [file, text] :
       {std::pair(settings.PolicyFile(),
                  std::string(EmbeddedFiles().at("policy.toml"))),
        std::pair(settings.GatewayFile(),
                  AsComments(EmbeddedFiles().at("gateway.toml")))}) {
    if (!Exists(file)) RETURN_IF_ERROR(WriteFile(file, text));
  }
  return absl::OkStatus();
}

absl::StatusOr<Subprocess> StartSupervisor(const Invocation& invocation,
                                           const UpOptions& options) {
  const Path& home = invocation.settings.home;
  if (!Exists(invocation.settings.KeyFile("ledger")) &&
      !Exists(invocation.settings.RootKeyFile())) {
    RETURN_IF_ERROR(MakeHome(invocation.settings));
  }
  Environment environment = invocation.environment;
  RETURN_IF_ERROR(AssignPorts(options.port, environment));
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
      .parent_death_signal = options.detach ? 0 : SIGTERM};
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
    return why.empty() ? Invalid("the supervisor ended with status ", *code,
                                 "; see ", log_file.string())
                       : Invalid(why);
  }
  return supervisor;
}

// Waits for the executor's self-test, so that what is wrong is said at once.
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
  // The file is damaged, or is another log's. A revocation, though, was meant.
  const absl::Status asked = connection->ledger().GetLedgerStatus().status();
  if (!settings.token.empty() || !absl::IsUnauthenticated(asked) ||
      absl::StrContains(asked.message(), "revoked")) {
    return connection;
  }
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
      connection.ok() ? (*connection)->SignInLink().value_or(state.HttpUrl())
                      : state.HttpUrl();
  if (!executor.ok()) {
    warnings.emplace_back(
        AdviseOnLocalToken(invocation, executor.status()).message());
  } else if (!executor->problem().empty()) {
    warnings.push_back("steps cannot run: " + executor->problem());
  }
  if (executor.ok() && !executor->unenforced().empty()) {
    warnings.push_back(
        "this host cannot enforce these limits, and each step will say so: " +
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
      "ledger   %s\n  "
      "sandbox  %s\n",
      already ? "already up" : "up", page, state.HttpUrl(),
      TextOf(json, "grpc"),
      state.services.at("ledger").addresses.grpc.ToString(), backend);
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

}  // namespace

Exit Init(const Invocation& invocation, const std::vector<std::string>& keys) {
  const Settings& settings = invocation.settings;
  NewLog log;
  for (const std::string& text : keys) {
    const std::pair<std::string, std::string> given =
        absl::StrSplit(text, absl::MaxSplits('=', 1));
    const v1::Role role =
        ParseEnum<v1::Role>(given.first).value_or(v1::ROLE_UNSPECIFIED);
    if (given.second.empty() ||
        (role != v1::ROLE_ROOT && std::ranges::count(kKeyRoles, role) == 0)) {
      return Invalid(
          "--key: expected ROLE=FILE, for root, log, gateway, planner, "
          "executor or ledger");
    }
    ASSIGN_OR_RETURN(const SigningKey key, SigningKey::Load(given.second));
    if (!log.keys.emplace(role, key).second) {
      return Invalid("--key: ", given.first, " is given twice");
    }
  }
  RETURN_IF_ERROR(MakeHome(settings, log));
  ASSIGN_OR_RETURN(const std::string root, ReadFile(settings.RootKeyFile()));
  return invocation.Show(
      {{"home", settings.home},
       {"root_key", std::string(absl::StripAsciiWhitespace(root))}},
      absl::StrCat("Made a new log in ", settings.home.string(),
                   ". Auditors pin its root key:\n", root));
}

Exit Up(const Invocation& invocation, const UpOptions& options) {
  const Path& home = invocation.settings.home;
  RETURN_IF_ERROR(CheckSettingNames(invocation.environment));
  // Two at once would both make keys.
  RETURN_IF_ERROR(MakeDirectories(home / "run"));
  UniqueFd turn(open((home / "run").c_str(), O_RDONLY | O_CLOEXEC));
  flock(turn.get(), LOCK_EX);
  if (FindSupervisor(home) != 0) return Announce(invocation, /*already=*/true);

  // Before gRPC starts its threads, which inherit the mask.
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    sigaddset(&signals, signal);
  }
  if (!options.detach) sigprocmask(SIG_BLOCK, &signals, nullptr);
  ASSIGN_OR_RETURN(Subprocess supervisor, StartSupervisor(invocation, options));
  turn.Reset();
  if (options.detach) supervisor.Detach();
  RETURN_IF_ERROR(Announce(invocation, /*already=*/false).status());
  if (options.detach) return kExitSuccess;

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

Exit ShowImageSettings(const Invocation& invocation) {
  Json json = Json::object();
  std::string text;
  for (const auto& [name, value] : invocation.environment) {
    if (!LooksLikeSetting(name)) continue;
    if (absl::StrContains(value, '\n'))
      return Invalid(name, ": is not one line");
    json[name] = value;
    absl::StrAppend(&text, name, "=", value, "\n");
  }
  return invocation.Show(json, text);
}

}  // namespace agentvault::cli
