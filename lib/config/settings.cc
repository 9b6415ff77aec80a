#include "lib/config/settings.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/config/env_files.h"
#include "re2/re2.h"

namespace agentvault {
namespace {

constexpr absl::string_view kVultrUrl = "https://api.vultrinference.com/v1";

// Reads settings one by one, and keeps the first error. A blank one is unset.
class Reader {
 public:
  explicit Reader(const Environment& environment) : environment_(environment) {}

  std::string Text(const std::string& name) {
    asked_.insert(name);
    const auto found = environment_.find(name);
    if (found == environment_.end()) return "";
    return std::string(absl::StripAsciiWhitespace(found->second));
  }

  template <typename Value, typename Parser>
  void Read(const std::string& name, Value& value, const Parser& parse) {
    const std::string text = Text(name);
    if (text.empty()) return;
    absl::StatusOr<Value> parsed = parse(text);
    if (parsed.ok()) value = *parsed;
    status_.Update(Annotate(parsed.status(), name));
  }

  void ReadCount(const std::string& name, uint64_t& value, uint64_t least,
                 uint64_t most) {
    Read(name, value, [=](absl::string_view text) -> absl::StatusOr<uint64_t> {
      uint64_t number = 0;
      if (absl::SimpleAtoi(text, &number) && number >= least &&
          number <= most) {
        return number;
      }
      return Invalid("'", OneLine(text), "' is not a number from ", least,
                     " to ", most);
    });
  }

  void Refuse(absl::string_view why) { status_.Update(Invalid(why)); }

  const absl::Status& status() const { return status_; }
  const std::set<std::string>& asked() const { return asked_; }

 private:
  const Environment& environment_;
  absl::Status status_;
  std::set<std::string> asked_;
};

absl::StatusOr<Path> ParsePath(const std::string& text) {
  if (text.starts_with('/')) return Path(text).lexically_normal();
  return Invalid("'", OneLine(text),
                 "' would depend on the working directory; give an absolute "
                 "path");
}

// "30" must not quietly mean seconds where a mistake erases.
absl::StatusOr<Millis> ParseRetention(const std::string& text) {
  if (!absl::ascii_isalpha(text.back())) {
    return Invalid(
        "give a unit, as in 30d; or leave it blank to keep everything");
  }
  return ParseDuration(text);
}

absl::StatusOr<double> ParsePrice(const std::string& text) {
  double price = 0;
  if (absl::SimpleAtod(text, &price) && price >= 0 && price <= 1e5)
    return price;
  return Invalid("'", OneLine(text),
                 "' is not the price of a million tokens, such as 2.50");
}

absl::StatusOr<bool> ParseSwitch(const std::string& text) {
  bool on = false;
  if (absl::SimpleAtob(text, &on)) return on;
  return Invalid("'", OneLine(text), "' is not true or false");
}

void ReadDirectories(Reader& reader, Settings& settings) {
  const Path user = reader.Text("HOME");
  if (user.is_absolute()) settings.home = user / ".agent-vault";
  reader.Read("AGENT_VAULT_HOME", settings.home, ParsePath);
  if (settings.home.empty()) {
    reader.Refuse("set HOME or AGENT_VAULT_HOME to an absolute path");
  }

  // Root's sandboxes run as nobody, who cannot look inside root's home.
  // XDG's specification has a relative path ignored.
  const Path caches =
      ParsePath(reader.Text("XDG_CACHE_HOME"))
          .value_or((user.is_absolute() ? user : settings.home) / ".cache");
  settings.cache = (geteuid() == 0 ? "/var/cache" : caches) / "agent-vault";
  reader.Read("AGENT_VAULT_CACHE", settings.cache, ParsePath);
}

void ReadAddresses(Reader& reader, Settings& settings) {
  reader.Read("AGENT_VAULT_HTTP_ADDRESS", settings.http, Address::Parse);
  settings.http_hosts = absl::StrSplit(
      absl::AsciiStrToLower(reader.Text("AGENT_VAULT_HTTP_HOSTS")),
      absl::ByAnyChar(", "), absl::SkipEmpty());
  const auto read = [&](const std::string& prefix, ServiceAddresses& service) {
    reader.Read(prefix + "_ADDRESS", service.grpc, Address::Parse);
    reader.Read(prefix + "_METRICS_ADDRESS", service.metrics, Address::Parse);
  };
  read("AGENT_VAULT_GATEWAY", settings.gateway);
  read("AGENT_VAULT_PLANNER", settings.planner);
  read("AGENT_VAULT_EXECUTOR", settings.executor);
  read("AGENT_VAULT_LEDGER", settings.ledger);
}

void ReadTls(Reader& reader, Settings& settings) {
  reader.Read("AGENT_VAULT_TLS_DIR", settings.tls_directory, ParsePath);
  reader.Read("AGENT_VAULT_HTTP_TLS_DIR", settings.http_tls_directory,
              ParsePath);
  reader.Read("AGENT_VAULT_CA_FILE", settings.ca_file, ParsePath);
  settings.plaintext = absl::StrSplit(
      absl::AsciiStrToLower(reader.Text("AGENT_VAULT_INSECURE_PLAINTEXT")),
      absl::ByAnyChar(", "), absl::SkipEmpty());
  for (const std::string& port : settings.plaintext) {
    if (port != "http" && port != "metrics" && port != "grpc") {
      reader.Refuse(absl::StrCat("AGENT_VAULT_INSECURE_PLAINTEXT: '",
                                 OneLine(port),
                                 "' is not http, metrics or grpc"));
    }
  }
}

absl::StatusOr<LlmApi> ParseLlmApi(const std::string& text) {
  const std::string name = absl::AsciiStrToLower(text);
  if (name == "chat") return LlmApi::kChat;
  if (name == "responses") return LlmApi::kResponses;
  if (name == "anthropic") return LlmApi::kAnthropic;
  return Invalid("'", OneLine(text), "' is not chat, responses or anthropic");
}

absl::StatusOr<std::string> ParseEffort(const std::string& text) {
  static const LazyRE2 kEffort = {"none|minimal|low|medium|high|xhigh|max"};
  std::string name = absl::AsciiStrToLower(text);
  if (RE2::FullMatch(name, *kEffort)) return name;
  return Invalid("'", OneLine(text),
                 "' is not none, minimal, low, medium, high, xhigh or max");
}

// Takes the API's base as providers print it, or a whole endpoint.
void ReadLlmUrl(Reader& reader, const std::string& text, LlmSettings& llm) {
  static const LazyRE2 kUrl = {
      R"((https?://([^\s/@?#]+))(/[^\s?#]*?)??)"
      R"((?:/(chat/completions|responses|messages))?/*)"
      R"((\?api-version=[\w.-]+)?)"};
  std::string host;
  std::string path;
  std::string endpoint;
  if (!RE2::FullMatch(text, *kUrl, &llm.url, &host, &path, &endpoint,
                      &llm.query)) {
    reader.Refuse(
        "AGENT_VAULT_LLM_URL: expected an http:// or https:// URL, with no "
        "password, and no query but api-version");
  }
  llm.url += path.empty() ? "/v1" : path;
  absl::AsciiStrToLower(&host);
  if (endpoint == "responses" ||
      (endpoint.empty() &&
       (host == "api.openai.com" || host.ends_with(".api.openai.com")))) {
    llm.api = LlmApi::kResponses;
  } else if (endpoint == "messages" ||
             (endpoint.empty() && host == "api.anthropic.com")) {
    llm.api = LlmApi::kAnthropic;
  }
}

void ReadPrices(Reader& reader, LlmSettings& llm) {
  LlmPrices prices;
  reader.Read("AGENT_VAULT_LLM_INPUT_PRICE", prices.input, ParsePrice);
  reader.Read("AGENT_VAULT_LLM_OUTPUT_PRICE", prices.output, ParsePrice);
  // The ratios of Anthropic's prices, and of OpenAI's for its current models.
  prices.cached_input = prices.input / 10;
  prices.cache_write = prices.input * 1.25;
  reader.Read("AGENT_VAULT_LLM_CACHED_INPUT_PRICE", prices.cached_input,
              ParsePrice);
  reader.Read("AGENT_VAULT_LLM_CACHE_WRITE_PRICE", prices.cache_write,
              ParsePrice);
  if (prices.input > 0 || prices.output > 0) llm.prices = prices;
}

void ReadLlm(Reader& reader, LlmSettings& llm) {
  std::string url = reader.Text("AGENT_VAULT_LLM_URL");
  llm.model = reader.Text("AGENT_VAULT_LLM_MODEL");
  llm.key = reader.Text("AGENT_VAULT_LLM_KEY");
  // Vultr's key is sent only to Vultr.
  const std::string vultr_key = reader.Text("VULTR_INFERENCE_API_KEY");
  if (!vultr_key.empty() && url.empty()) {
    url = std::string(kVultrUrl);
    llm.key = vultr_key;
  }
  if (!url.empty()) ReadLlmUrl(reader, url, llm);
  if (llm.key.empty() && llm.url == kVultrUrl) llm.key = vultr_key;
  reader.Read("AGENT_VAULT_LLM_API", llm.api, ParseLlmApi);
  llm.api_is_set = !reader.Text("AGENT_VAULT_LLM_API").empty();

  // A server refuses a prompt that is too long, and the planner then shrinks
  // it. Some local servers cut it in silence instead, so they start small.
  const bool is_local_chat =
      llm.api == LlmApi::kChat && (url.empty() || url.starts_with("http://"));
  if (!is_local_chat)
    llm.context_tokens = llm.api == LlmApi::kChat ? 128'000 : 200'000;
  reader.ReadCount("AGENT_VAULT_LLM_CONTEXT_TOKENS", llm.context_tokens, 2048,
                   2'000'000);
  reader.ReadCount("AGENT_VAULT_LLM_MAX_OUTPUT_TOKENS", llm.max_output_tokens,
                   16, 1'000'000);
  reader.Read("AGENT_VAULT_LLM_REASONING", llm.reasoning, ParseEffort);
  reader.Read("AGENT_VAULT_LLM_TIMEOUT", llm.timeout, ParseDuration);
  // A model on this host answers one call at a time, and the rest would time
  // out in its queue.
  if (IsLoopbackUrl(url)) llm.concurrency = 1;
  reader.ReadCount("AGENT_VAULT_LLM_CONCURRENCY", llm.concurrency, 1, 256);
  if (!reader.Text("AGENT_VAULT_LLM_CONCURRENCY").empty())
    llm.agents_concurrency = llm.concurrency;
  reader.Read("AGENT_VAULT_LLM_TOOLS", llm.tools, ParseSwitch);
  ReadPrices(reader, llm);
  if (url.empty()) {
    if (!llm.key.empty()) {
      reader.Refuse("AGENT_VAULT_LLM_KEY is set, so set AGENT_VAULT_LLM_URL");
    }
    return;
  }
  if (!std::ranges::all_of(llm.key, absl::ascii_isgraph)) {
    reader.Refuse(
        "the model's API key contains a space or a non-ASCII character");
  }
  if (llm.model.empty()) {
    reader.Refuse(
        "set AGENT_VAULT_LLM_MODEL to one of the models that the provider "
        "lists");
  }
}

void ReadSandbox(Reader& reader, Settings& settings) {
  settings.sandbox = absl::AsciiStrToLower(reader.Text("AGENT_VAULT_SANDBOX"));
  if (!settings.sandbox.empty() && settings.sandbox != "docker" &&
      settings.sandbox != "bubblewrap") {
    reader.Refuse(
        "AGENT_VAULT_SANDBOX: expected docker or bubblewrap; there is no "
        "unsandboxed mode");
  }
  const std::string docker_host = reader.Text("DOCKER_HOST");
  if (absl::string_view socket = docker_host;
      absl::ConsumePrefix(&socket, "unix://") &&
      absl::StartsWith(socket, "/")) {
    settings.docker_socket = std::string(socket);
  }
  reader.Read("AGENT_VAULT_DOCKER_SOCKET", settings.docker_socket, ParsePath);
  reader.Read("AGENT_VAULT_CGROUP", settings.cgroup, ParsePath);
  reader.ReadCount("AGENT_VAULT_SANDBOX_MEMORY_MIB",
                   settings.sandbox_memory_mib, 64, uint64_t{1} << 30);
  reader.Read("AGENT_VAULT_DRAIN_LIMIT", settings.drain_limit, ParseDuration);
}

Settings ReadAllSettings(Reader& reader) {
  Settings settings;
  ReadDirectories(reader, settings);
  ReadAddresses(reader, settings);
  ReadTls(reader, settings);
  ReadLlm(reader, settings.llm);
  ReadSandbox(reader, settings);
  reader.ReadCount("AGENT_VAULT_WORKERS", settings.workers, 1, 256);
  reader.ReadCount("AGENT_VAULT_QUEUE_LIMIT", settings.queue_limit, 1, 100'000);
  reader.Read("AGENT_VAULT_OUTAGE_LIMIT", settings.outage_limit, ParseDuration);
  settings.witnesses =
      absl::StrSplit(reader.Text("AGENT_VAULT_WITNESSES"),
                     absl::ByAnyChar(", \t\n"), absl::SkipEmpty());
  reader.Read("AGENT_VAULT_RETENTION", settings.retention, ParseRetention);
  reader.ReadCount("AGENT_VAULT_MIN_FREE_MIB", settings.min_free_mib, 0,
                   uint64_t{1} << 40);
  settings.url = reader.Text("AGENT_VAULT_URL");
  settings.token = reader.Text("AGENT_VAULT_TOKEN");
  return settings;
}

size_t EditDistance(const std::string& from, const std::string& to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 0; i < to.size(); ++i) {
      const size_t replaced = diagonal + (letter == to[i] ? 0 : 1);
      diagonal = row[i + 1];
      row[i + 1] = std::min({replaced, row[i] + 1, row[i + 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

absl::StatusOr<Address> Address::Parse(absl::string_view text) {
  static const LazyRE2 kForm = {R"((\[[0-9a-fA-F:.]+\]|[\w.-]+):(\d{1,5}))"};
  Address address;
  if (!RE2::FullMatch(std::string(text), *kForm, &address.host,
                      &address.port) ||
      address.port < 1 || address.port > 65535) {
    return Invalid("'", OneLine(text), "' is not HOST:PORT");
  }
  std::erase_if(address.host, [](char c) { return c == '[' || c == ']'; });
  return address;
}

std::string Address::ToString() const {
  return absl::StrContains(host, ':') ? absl::StrCat("[", host, "]:", port)
                                      : absl::StrCat(host, ":", port);
}

bool Address::IsLoopback() const {
  return IsLoopbackUrl("tcp://" + ToString());
}

absl::Status Listener::Taken() const {
  return Precondition(
      "cannot listen on ", address.ToString(),
      "; is the port taken? Stop the program that is using it, or change ",
      setting);
}

std::vector<std::string> LlmSettings::Headers(LlmApi for_api) const {
  std::vector<std::string> headers;
  const bool is_anthropic = for_api == LlmApi::kAnthropic;
  if (is_anthropic) headers.emplace_back("anthropic-version: 2023-06-01");
  if (key.empty()) return headers;
  headers.push_back((is_anthropic ? "x-api-key: " : "Authorization: Bearer ") +
                    key);
  // Azure's versioned API takes a bearer token to be one of Entra ID's.
  if (!query.empty()) headers.push_back("api-key: " + key);
  return headers;
}

absl::StatusOr<Settings> Settings::From(const Environment& environment) {
  Reader reader(environment);
  Settings settings = ReadAllSettings(reader);
  RETURN_IF_ERROR(reader.status());
  return settings;
}

const ServiceAddresses& Settings::AddressesOf(absl::string_view service) const {
  if (service == "gateway") return gateway;
  if (service == "planner") return planner;
  return service == "executor" ? executor : ledger;
}

TlsFiles Settings::TlsOf(const std::string& service,
                         const std::string& port) const {
  if (plaintext.contains(port)) return {};
  if (port == "http" && !http_tls_directory.empty()) {
    return {{}, http_tls_directory / "tls.crt", http_tls_directory / "tls.key"};
  }
  if (tls_directory.empty()) return {};
  const Path folder = tls_directory / service;
  return {folder / "ca.crt", folder / "tls.crt", folder / "tls.key"};
}

absl::StatusOr<Listener> Settings::ListenerOf(const std::string& service,
                                              const std::string& port) const {
  const std::string prefix = "AGENT_VAULT_" + absl::AsciiStrToUpper(service);
  Listener listener{AddressesOf(service).grpc, prefix + "_ADDRESS",
                    TlsOf(service, port)};
  if (port == "metrics") {
    listener.address = AddressesOf(service).metrics;
    listener.setting = prefix + "_METRICS_ADDRESS";
  } else if (port == "http") {
    listener.address = http;
    listener.setting = "AGENT_VAULT_HTTP_ADDRESS";
  }
  if (listener.address.IsLoopback() || !listener.tls.empty() ||
      plaintext.contains(port)) {
    return listener;
  }
  return Precondition(
      listener.setting, " is ", listener.address.ToString(),
      ", which is not a loopback address, and there is no TLS. Set "
      "AGENT_VAULT_TLS_DIR to a directory that `agent-vault certs` created, or "
      "accept the risk with "
      "AGENT_VAULT_INSECURE_PLAINTEXT=",
      port);
}

Path Settings::KeyFile(absl::string_view role) const {
  return home / "keys" / absl::StrCat(role, ".pem");
}

bool IsPlannerSetting(absl::string_view name) {
  return name == "VULTR_INFERENCE_API_KEY" || name == "AGENT_VAULT_LLM_KEY";
}

absl::Status CheckSettingNames(const Environment& environment) {
  const Environment none;
  Reader reader(none);
  ReadAllSettings(reader);
  std::set<std::string> known = reader.asked();
  known.insert(
      {"AGENT_VAULT_MIRROR", "AGENT_VAULT_TEST_VECTORS", kSettingsAreGiven});
  for (const auto& [name, value] : environment) {
    if (!LooksLikeSetting(name) || known.contains(name)) continue;
    const std::string nearest = std::ranges::min(
        known, {}, std::bind_front(EditDistance, absl::AsciiStrToUpper(name)));
    return Invalid(OneLine(name), " is not a setting; did you mean ", nearest,
                   "? See .env.example");
  }
  return absl::OkStatus();
}

}  // namespace agentvault
