#include "services/gateway/config/config.h"

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "lib/base/embedded.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/catalog/added_repos.h"
#include "lib/config/text_file.h"
#include "lib/config/toml.h"
#include "lib/crypto/crypto.h"
#include "re2/re2.h"
#include "services/gateway/config/cron.h"

namespace agentvault::gateway {
namespace {

absl::StatusOr<absl::TimeZone> ParseZone(const std::string& name) {
  absl::TimeZone zone = absl::LocalTimeZone();
  if (name == "local" || (RE2::FullMatch(name, R"(\w+(/[\w+-]+)*)") &&
                          absl::LoadTimeZone(name, &zone)))
    return zone;
  return Invalid("'", OneLine(name),
                 "' is not a time zone, such as Europe/Berlin, UTC or local");
}

absl::StatusOr<int> ParseMinuteOfDay(const std::string& text) {
  int hour = 0;
  int minute = 0;
  if (RE2::FullMatch(text, R"(([01]?\d|2[0-3]):(00|15|30|45))", &hour, &minute))
    return hour * 60 + minute;
  return Invalid(
      "expected a time that ends in :00, :15, :30 or :45, such as \"18:00\"");
}

// It is not read here: one lost file must not stop what does not use it.
absl::Status CheckSecretFile(const std::string& file, const std::string& at) {
  if (file.empty() || file.starts_with('/')) return absl::OkStatus();
  return Invalid(
      at, ": expected the absolute path of a file that holds the secret");
}

absl::Status CheckHost(ConfigFile::Host& host, const std::string& at) {
  static const LazyRE2 kUrl = {
      R"(https?://(\[[0-9a-f:]+\]|[a-z0-9.-]+)(:\d+)?(/[\w.~-]+)*)"};
  for (std::string* url : {host.mutable_url(), host.mutable_api()}) {
    if (url->ends_with('/')) url->pop_back();
  }
  if (!RE2::FullMatch(host.url(), *kUrl)) {
    return Invalid(
        at,
        ".url: expected https://HOST in lower case, with no user or password");
  }
  if (!host.api().empty() && !RE2::FullMatch(host.api(), *kUrl))
    return Invalid(at, ".api: expected an http(s) URL");
  return CheckSecretFile(host.token_file(), at + ".token_file");
}

absl::Status CheckRepo(const ConfigFile& config, const ConfigFile::Repo& repo,
                       const std::string& at) {
  if (!repo.url().starts_with('/') && !repo.url().starts_with("file:///") &&
      std::ranges::none_of(config.hosts(), [&](const ConfigFile::Host& host) {
        return repo.url().starts_with(host.url() + "/");
      })) {
    return Invalid(
        at,
        ".url: expected an absolute path, or a URL on one of the [[hosts]]");
  }
  RETURN_IF_ERROR(CheckRepoSettings(repo.settings(), at + ".settings"));
  return CheckSecretFile(repo.token_file(), at + ".token_file");
}

absl::Status CheckSchedule(const ConfigFile& config,
                           const ConfigFile::Schedule& schedule,
                           const std::string& at) {
  if (!IsName(schedule.name()) ||
      std::ranges::count(config.schedules(), schedule.name(),
                         &ConfigFile::Schedule::name) > 1) {
    return Invalid(at, ".name: expected a unique lower-case name");
  }
  const bool has_webhook = !schedule.webhook_secret_file().empty();
  if (!has_webhook || !schedule.cron().empty()) {
    RETURN_IF_ERROR(
        Annotate(Cron::Parse(schedule.cron()).status(), at + ".cron"));
  }
  if (!schedule.zone().empty()) {
    RETURN_IF_ERROR(
        Annotate(ParseZone(schedule.zone()).status(), at + ".zone"));
  }
  if ((!schedule.task().empty() || schedule.has_pull_requests()) ==
      !schedule.report_url_file().empty()) {
    return Invalid(at,
                   ": a schedule needs either a task or pull_requests, or else "
                   "only a report_url_file");
  }
  if (schedule.has_pull_requests() &&
      (schedule.repo().empty() || !schedule.base().empty() ||
       !schedule.head().empty())) {
    return Invalid(at,
                   ".pull_requests: needs a repo, and cannot be combined with "
                   "base or head");
  }
  if (!schedule.agent().empty() &&
      (!IsName(schedule.agent()) || schedule.task().empty() ||
       schedule.has_pull_requests())) {
    return Invalid(at,
                   ".agent: expected an agent's name, in a schedule that has a "
                   "task and no pull_requests");
  }
  if (has_webhook && !schedule.has_pull_requests())
    return Invalid(at, ".webhook_secret_file: needs pull_requests");
  RETURN_IF_ERROR(CheckSecretFile(schedule.webhook_secret_file(),
                                  at + ".webhook_secret_file"));
  return CheckSecretFile(schedule.report_url_file(), at + ".report_url_file");
}

absl::Status CheckDrop(const ConfigFile::Drop& drop) {
  if (drop.poll_seconds() < 1)
    return Invalid("drop.poll_seconds: must be at least 1");
  for (int i = 0; i < drop.senders_size(); ++i) {
    const ConfigFile::Sender& sender = drop.senders(i);
    if (!IsName(sender.name()) || !PublicKey::Parse(sender.key()).ok() ||
        std::ranges::count(drop.senders(), sender.key(),
                           &ConfigFile::Sender::key) > 1) {
      return Invalid("drop.senders[", i,
                     "]: a sender needs a lower-case name and a unique key, as "
                     "printed by `agent-vault drop init`");
    }
  }
  return absl::OkStatus();
}

absl::Status CheckLimits(const ConfigFile& config) {
  if (config.max_repo_mib() == 0)
    return Invalid("max_repo_mib: must be at least 1");
  for (const ConfigFile::Budget& budget :
       {config.budget().task(), config.budget().night()}) {
    if (std::max(budget.cents(), budget.minutes()) > 1'000'000'000) {
      return Invalid("budget: cents and minutes may be at most 1,000,000,000");
    }
  }
  RETURN_IF_ERROR(
      Annotate(ParseZone(config.night().zone()).status(), "night.zone"));
  RETURN_IF_ERROR(Annotate(ParseMinuteOfDay(config.night().start()).status(),
                           "night.start"));
  return Annotate(ParseMinuteOfDay(config.night().end()).status(), "night.end");
}

absl::Status Check(ConfigFile& config) {
  const auto at = [](const char* list, int i) {
    return absl::StrCat(list, "[", i, "]");
  };
  for (int i = 0; i < config.local_folders_size(); ++i) {
    if (!config.local_folders(i).starts_with('/'))
      return Invalid(at("local_folders", i), ": expected an absolute path");
  }
  for (int i = 0; i < config.hosts_size(); ++i)
    RETURN_IF_ERROR(CheckHost(*config.mutable_hosts(i), at("hosts", i)));
  for (int i = 0; i < config.repos_size(); ++i)
    RETURN_IF_ERROR(CheckRepo(config, config.repos(i), at("repos", i)));
  for (int i = 0; i < config.schedules_size(); ++i) {
    RETURN_IF_ERROR(
        CheckSchedule(config, config.schedules(i), at("schedules", i)));
  }
  RETURN_IF_ERROR(CheckRepoSettings(config.defaults(), "defaults"));
  RETURN_IF_ERROR(CheckDrop(config.drop()));
  return CheckLimits(config);
}

}  // namespace

absl::StatusOr<ConfigFile> ParseConfig(const std::string& text,
                                       const std::string& name) {
  // The file is read again before each of the planner's turns.
  static const auto kDefaults = []() -> absl::StatusOr<ConfigFile> {
    ConfigFile defaults;
    RETURN_IF_ERROR(
        MergeToml(EmbeddedFiles().at("services/gateway/config/gateway.toml"),
                  "gateway.toml", defaults, absl::OkStatus));
    return defaults;
  }();
  RETURN_IF_ERROR(kDefaults.status());
  ConfigFile config = *kDefaults;
  RETURN_IF_ERROR(MergeToml(text, name, config, [&] { return Check(config); }));
  return config;
}

absl::StatusOr<ConfigFile> LoadConfig(const Settings& settings) {
  const Path path = settings.GatewayFile();
  ASSIGN_OR_RETURN(const std::string text, ReadFileOr(path, ""));
  ASSIGN_OR_RETURN(ConfigFile config, ParseConfig(text, path));
  const LlmSettings& llm = settings.llm;
  if (config.budget().task().cents() + config.budget().night().cents() > 0 &&
      !llm.url.empty() && !llm.prices) {
    return Invalid(path.string(),
                   ": a budget in cents needs AGENT_VAULT_LLM_INPUT_PRICE and "
                   "AGENT_VAULT_LLM_OUTPUT_PRICE");
  }
  return config;
}

v1::Budget ToBudget(const ConfigFile::Budget& budget) {
  v1::Budget limit;
  limit.set_steps(budget.steps());
  limit.set_tokens(budget.tokens());
  limit.set_cost_micros(budget.cents() * 10'000);
  limit.set_time_ms(budget.minutes() * 60'000);
  return limit;
}

absl::StatusOr<std::string> ReadSecret(const std::string& file) {
  const absl::StatusOr<std::string> text = ReadFile(file, 8192);
  if (!text.ok()) return Invalid(text.status().message());
  std::string secret(absl::StripAsciiWhitespace(NormalizeTextFile(*text)));
  if (secret.size() < 12 || !std::ranges::all_of(secret, absl::ascii_isprint)) {
    return Invalid(OneLine(file),
                   " must hold one line of 12 or more characters");
  }
  return secret;
}

absl::Status CheckSecrets(const ConfigFile& config) {
  std::set<std::string> files;
  for (const ConfigFile::Host& host : config.hosts())
    files.insert(host.token_file());
  for (const ConfigFile::Repo& repo : config.repos())
    files.insert(repo.token_file());
  for (const ConfigFile::Schedule& schedule : config.schedules())
    files.insert({schedule.webhook_secret_file(), schedule.report_url_file()});
  files.erase("");
  for (const std::string& file : files) {
    RETURN_IF_ERROR(Annotate(ReadSecret(file).status(),
                             "a secret file listed in gateway.toml"));
  }
  return absl::OkStatus();
}

absl::TimeZone ZoneOf(const ConfigFile& config,
                      const ConfigFile::Schedule& schedule) {
  return ParseZone(schedule.zone().empty() ? config.night().zone()
                                           : schedule.zone())
      .value_or(absl::UTCTimeZone());
}

Night NightAt(const ConfigFile& config, absl::Time now, int nights_ago) {
  const absl::TimeZone zone = ZoneOf(config);
  const int start = ParseMinuteOfDay(config.night().start()).value_or(0);
  const int end = ParseMinuteOfDay(config.night().end()).value_or(0);
  const auto at = [&zone](absl::CivilDay day, int minute) {
    return absl::FromCivil(absl::CivilMinute(day) + minute, zone);
  };
  absl::CivilDay day = absl::ToCivilDay(now, zone);
  day -= nights_ago + (at(day, start) > now ? 1 : 0);
  return {at(day, start), at(end > start ? day : day + 1, end),
          at(day + 1, start)};
}

}  // namespace agentvault::gateway
