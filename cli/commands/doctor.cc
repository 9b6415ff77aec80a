#include <linux/landlock.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "cli/commands/commands.h"
#include "cli/connection.h"
#include "cli/local/ports.h"
#include "cli/local/run_state.h"
#include "cli/local_token.h"
#include "lib/base/subprocess.h"
#include "lib/catalog/catalog.h"
#include "lib/config/env_files.h"
#include "lib/net/http_client.h"

namespace agentvault::cli {
namespace {

constexpr const char* kImageRemedy =
    "Run scripts/build or, if installed, agent-vault-image.";

struct Check {
  std::string status;
  const char* mark;
  std::string finding;
  std::string remedy;
};

Check Healthy(const std::string& finding) { return {"ok", "✓", finding, ""}; }

Check Warning(const std::string& finding, const std::string& remedy = "") {
  return {"warning", "!", finding, remedy};
}

Check Problem(absl::string_view finding, const std::string& remedy) {
  return {"problem", "✗", std::string(finding), remedy};
}

std::string FirstLine(const Path& file) {
  return std::string(absl::StripAsciiWhitespace(ReadFile(file).value_or("")));
}

Check CheckPrograms() {
  for (const char* service : kServices) {
    const Path program =
        ProgramDirectory() / absl::StrCat("agent-vault-", service);
    if (!Exists(program)) {
      return Problem(program.string() + " is missing",
                     "Run scripts/build, or install the package again.");
    }
  }
  return Healthy("version " AGENT_VAULT_VERSION);
}

Check CheckKernel() {
  utsname host = {};
  uname(&host);
  const int64_t abi = syscall(SYS_landlock_create_ruleset, nullptr, 0,
                              LANDLOCK_CREATE_RULESET_VERSION);
  if (abi >= 2) {
    return Healthy(absl::StrCat(host.release, ", Landlock ABI ", abi));
  }
  return Problem(
      absl::StrCat(host.release, " lacks Landlock ABI 2"),
      "Use Linux 5.19 or later, with landlock in its lsm= boot option.");
}

Check CheckHome(const Settings& settings) {
  const std::string home = settings.home;
  struct stat keys;
  if (stat(settings.RootKeyFile().parent_path().c_str(), &keys) == 0 &&
      (keys.st_mode & 077) != 0) {
    return Warning("other users can read " + home + "/keys",
                   "chmod 700 " + home + "/keys");
  }
  Path existing = settings.home;
  while (!Exists(existing) && existing.has_relative_path()) {
    existing = existing.parent_path();
  }
  if (access(existing.c_str(), W_OK) != 0) {
    return Problem(existing.string() + " is not writable",
                   "Set AGENT_VAULT_HOME to a directory of your own.");
  }
  const uint64_t free_mib = FreeBytes(existing).value_or(0) >> 20;
  if (free_mib < 1024) {
    return Warning(
        absl::StrCat(home, " has only ", free_mib, " MiB free"),
        "Free some space: steps wait while the disk is nearly full.");
  }
  if (const absl::Status catalog = LoadCatalog(settings.home).status();
      !catalog.ok()) {
    return Problem(catalog.message(), "Fix or remove that file.");
  }
  return Healthy(home);
}

// Each service validates its own file.
Check CheckConfiguration(const Invocation& invocation) {
  const Settings& settings = invocation.settings;
  if (const absl::Status names = CheckSettingNames(invocation.environment);
      !names.ok()) {
    return Problem(names.message(), "Correct the name.");
  }
  for (const auto& [service, file] :
       {std::pair("gateway", settings.GatewayFile()),
        std::pair("executor", settings.PolicyFile())}) {
    const Path program =
        ProgramDirectory() / absl::StrCat("agent-vault-", service);
    if (!Exists(file) || !Exists(program)) continue;
    const absl::Status read =
        Run({.arguments = {program, "--check"},
             .environment = {"AGENT_VAULT_HOME=" + settings.home.string(),
                             "AGENT_VAULT_CACHE=" + settings.cache.string(),
                             absl::StrCat(kSettingsAreGiven, "=1")}})
            .status();
    if (read.ok()) continue;
    return Problem(
        absl::StripPrefix(read.message(), program.string() + " failed: "),
        "Fix that file.");
  }
  if (!invocation.warnings.empty()) {
    return Warning(invocation.warnings.front());
  }
  return Healthy("policy.toml and gateway.toml are valid");
}

Check CheckDocker(const Settings& settings) {
  const std::string socket = settings.docker_socket;
  if (!Exists(socket)) {
    return Problem("there is no socket at " + socket,
                   "Start Docker, or set AGENT_VAULT_SANDBOX=bubblewrap.");
  }
  if (access(socket.c_str(), W_OK) != 0) {
    return Problem("you lack permission to use " + socket,
                   "Join the docker group and log in again, or set "
                   "AGENT_VAULT_SANDBOX=bubblewrap.");
  }
  const auto image =
      Fetch({.url = "http://docker/images/agent-vault-sandbox/json",
             .unix_socket = socket,
             .timeout = std::chrono::seconds(5)});
  if (!image.ok()) {
    return Problem("Docker does not respond at " + socket,
                   "sudo systemctl start docker");
  }
  if (image->status != 200) {
    return Problem("the image agent-vault-sandbox is missing", kImageRemedy);
  }
  return Healthy("API " + image->Header("api-version") +
                 ", with the sandbox image");
}

std::string UserNamespaceRemedy() {
  if (FirstLine("/proc/sys/kernel/apparmor_restrict_unprivileged_userns") ==
      "1") {
    const Path installed =
        ProgramDirectory().parent_path() / "share/agent-vault/apparmor";
    return "Ubuntu limits user namespaces. Allow them for bubblewrap only: "
           "sudo cp " +
           (Exists(installed) ? installed.string() : "deploy/apparmor") +
           "/agent-vault-bwrap /etc/apparmor.d/ && sudo apparmor_parser -r "
           "/etc/apparmor.d/agent-vault-bwrap";
  }
  if (FirstLine("/proc/sys/kernel/unprivileged_userns_clone") == "0") {
    return "sudo sysctl kernel.unprivileged_userns_clone=1";
  }
  if (FirstLine("/proc/sys/user/max_user_namespaces") == "0") {
    return "sudo sysctl user.max_user_namespaces=10000";
  }
  return "Bubblewrap needs user namespaces, which containers often lack. Use "
         "Docker.";
}

Check CheckBubblewrap(const Settings& settings) {
  std::vector<std::string> trial = {"bwrap", "--unshare-all", "--unshare-user"};
  // Binding / fails if Docker unmounts a container meanwhile.
  for (const char* path : {"/usr", "/bin", "/lib", "/lib64"}) {
    trial.insert(trial.end(), {"--ro-bind-try", path, path});
  }
  trial.insert(trial.end(), {"--proc", "/proc", "/bin/true"});
  const absl::Status works =
      Run({.arguments = trial}, std::chrono::seconds(10)).status();
  if (absl::IsNotFound(works)) {
    return Problem("bubblewrap is not installed",
                   "sudo apt install bubblewrap");
  }
  if (!works.ok()) {
    return Problem(works.message(), UserNamespaceRemedy());
  }
  if (!Exists(settings.cache / "images/agent-vault-sandbox")) {
    return Problem("the sandbox image is missing", kImageRemedy);
  }
  return Healthy("works, with the sandbox image");
}

// The back end that is in use, or that the first start would choose.
std::pair<const char*, Check> CheckBackend(const Settings& settings,
                                           std::string name) {
  if (name.empty()) name = settings.sandbox;
  if (name.empty()) name = FirstLine(settings.home / "executor/backend");
  const bool docker = name.empty()
                          ? access(settings.docker_socket.c_str(), W_OK) == 0
                          : name == "docker";
  return docker ? std::pair("docker", CheckDocker(settings))
                : std::pair("bubblewrap", CheckBubblewrap(settings));
}

Check CheckServices(const Settings& settings,
                    const absl::StatusOr<v1::ExecutorStatus>& executor) {
  const absl::StatusOr<RunState> state = RunState::Read(settings.home);
  if (!state.ok() && !executor.ok() && settings.url.empty()) {
    if (!IsListening(settings.http)) {
      return Healthy("not running");
    }
    return Warning(
        "another program is listening on " + settings.http.ToString(),
        "Start the services with `agent-vault up --port 0`.");
  }
  const std::string logs =
      "See the logs in " + (settings.home / "logs").string() + ".";
  for (const auto& [name, service] : state.value_or(RunState()).services) {
    if (!IsListening(service.grpc)) {
      return Problem("the " + name + " is down", logs);
    }
  }
  if (!executor.ok()) {
    return Problem(executor.status().message(), logs);
  }
  if (!executor->problem().empty()) {
    return Problem(executor->problem(), logs);
  }
  if (!executor->unenforced().empty()) {
    return Warning(
        "these limits cannot be enforced: " +
            absl::StrJoin(executor->unenforced(), ", "),
        "Use Docker, or give bubblewrap a cgroup with AGENT_VAULT_CGROUP.");
  }
  return Healthy("running; active protections: " +
                 absl::StrJoin(executor->self_test().live(), ", "));
}

Check CheckLedger(const absl::StatusOr<v1::LedgerStatus>& ledger) {
  if (absl::IsDataLoss(ledger.status())) {
    return Problem(ledger.status().message(),
                   "Restore a backup: see docs/ledger-care.md.");
  }
  if (!ledger.ok()) return Healthy("not checked");
  if (!ledger->problem().empty()) {
    return Problem(ledger->problem(), "See docs/ledger-care.md.");
  }
  for (const v1::WitnessStatus& witness : ledger->witnesses()) {
    if (!witness.problem().empty()) {
      return Warning(witness.problem(),
                     "Start that witness, with the key from `agent-vault key "
                     "public --log`.");
    }
  }
  if (ledger->unreconciled()) {
    return Warning("the previous log lost commits",
                   "Account for them, then run `agent-vault reconcile`.");
  }
  return Healthy(absl::StrCat(ledger->size(), " commits; ",
                              ledger->free_bytes() >> 20, " MiB free"));
}

Check CheckModel(const Settings& settings) {
  const LlmSettings& llm = settings.llm;
  if (llm.url.empty() && !settings.url.empty()) {
    return Healthy("not checked: it is set on the planner's host");
  }
  if (llm.url.empty()) return Healthy("none: mock mode");
  HttpRequest request{.url = llm.url + "/models" + llm.query,
                      .timeout = std::chrono::seconds(10)};
  request.headers = llm.Headers(llm.api);
  const absl::StatusOr<HttpResponse> models = Fetch(request);
  if (!models.ok()) {
    return Problem(models.status().message(),
                   "Start the server, or correct AGENT_VAULT_LLM_URL.");
  }
  if (models->status == 401 || models->status == 403) {
    return Problem("the server rejects the API key",
                   "Correct AGENT_VAULT_LLM_KEY.");
  }
  if (!absl::StrContains(models->body, llm.model)) {
    return Warning(
        request.url + " does not list " + llm.model,
        "Check AGENT_VAULT_LLM_MODEL, and that the URL ends in /v1.");
  }
  return Healthy(llm.model);
}

Exit Doctor(const Invocation& invocation) {
  const Settings& settings = invocation.settings;
  const auto connection = Connection::Open(invocation);
  const absl::StatusOr<v1::ExecutorStatus> executor =
      connection.ok() ? (*connection)->GetExecutorStatus()
                      : connection.status();
  const std::vector<std::pair<const char*, Check>> checks = {
      {"programs", CheckPrograms()},
      {"kernel", CheckKernel()},
      {"home", CheckHome(settings)},
      {"settings", CheckConfiguration(invocation)},
      CheckBackend(settings, executor.ok() ? executor->backend() : ""),
      {"services",
       CheckServices(settings,
                     executor.ok()
                         ? executor
                         : AdviseOnLocalToken(invocation, executor.status()))},
      {"ledger",
       CheckLedger(connection.ok() ? (*connection)->ledger().GetLedgerStatus()
                                   : connection.status())},
      {"model", CheckModel(settings)}};
  Json json = {{"ok", true}, {"checks", Json::array()}};
  std::string text;
  for (const auto& [name, check] : checks) {
    if (check.status == "problem") json["ok"] = false;
    json["checks"].push_back({{"name", name},
                              {"status", check.status},
                              {"finding", check.finding},
                              {"cure", check.remedy}});
    absl::StrAppendFormat(&text, "%s %-10s  %s\n", check.mark, name,
                          check.finding);
    if (!check.remedy.empty())
      absl::StrAppendFormat(&text, "%14s%s\n", "", check.remedy);
  }
  return invocation.Show(json, text,
                         json["ok"] == true ? kExitSuccess : kExitNegative);
}

}  // namespace

void AddDoctorCommand(Subcommand& program) {
  program.Add("doctor", "Check this host, and say how to fix each problem",
              Doctor, Needs::kAll);
}

}  // namespace agentvault::cli
