#include "lib/catalog/agents.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "lib/base/proto_json.h"
#include "lib/base/regex.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/catalog/package_sources.h"
#include "lib/catalog/source_files.h"
#include "lib/config/toml.h"
#include "lib/crypto/crypto.h"

namespace agentvault {
namespace {

constexpr size_t kMaxAgentBytes = size_t{256} << 10;

absl::Status CheckAgentsPackages(const v1::Agent& agent) {
  if (!RE2::FullMatch(agent.version(), R"(\w[\w.+!-]{0,63})"))
    return Invalid(R"(version: expected one exact version, such as "1.2.3")");
  if (!RE2::FullMatch(agent.wheel(), R"((\w[\w.-]{0,199})?)"))
    return Invalid("wheel: expected a package's name, with no version or URL");
  if (agent.wheel().empty() != agent.sha256().empty()) {
    return Invalid(
        "sha256: a wheel needs its hashes, and nothing else has any");
  }
  for (int i = 0; i < agent.sha256_size(); ++i) {
    if (!RE2::FullMatch(agent.sha256(i), "[0-9a-f]{64}"))
      return Invalid("sha256[", i, "]: expected 64 lower-case hex digits");
  }
  return CheckCondaPackages(agent.conda(), "conda");
}

absl::Status CheckAgentsRun(const v1::Agent& agent) {
  const auto has_nul = [](const std::string& text) {
    return absl::StrContains(text, '\0');
  };
  if (agent.command().empty() || agent.command(0).empty())
    return Invalid("command: is required");
  if (std::ranges::any_of(agent.command(), has_nul))
    return Invalid("command: contains a NUL byte");
  for (const auto& [name, value] : agent.environment()) {
    if (!RE2::FullMatch(name, R"([A-Za-z_]\w*)") || has_nul(value)) {
      return Invalid("environment.", OneLine(name, 80),
                     ": expected a variable's name, and a value with no NUL");
    }
  }
  for (const auto& [name, text] : agent.files()) {
    if (!IsName(name)) {
      return Invalid("files.", OneLine(name, 80),
                     ": expected a lower-case name, not a path");
    }
  }
  for (int i = 0; i < agent.ignore_size(); ++i) {
    if (!RE2::FullMatch(agent.ignore(i), R"([^!\x00-\x1f][^\x00-\x1f]{0,199})"))
      return Invalid("ignore[", i, "]: expected a short pattern, with no '!'");
  }
  if (const RE2 omitted(agent.summary_omits(), RE2::Quiet); !omitted.ok())
    return Invalid("summary_omits: ", OneLine(omitted.error()));
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckAgent(const v1::Agent& agent) {
  if (!IsName(agent.name())) return Invalid("name: expected a lower-case name");
  if (agent.description().empty()) return Invalid("description: is required");
  if (agent.api() == v1::MODEL_API_UNSPECIFIED ||
      !v1::ModelApi_IsValid(agent.api())) {
    return Invalid("api: expected chat, responses or anthropic");
  }
  if (agent.ByteSizeLong() > kMaxAgentBytes)
    return Invalid("an agent may take at most ", kMaxAgentBytes >> 10, " KiB");
  RETURN_IF_ERROR(CheckAgentsPackages(agent));
  return CheckAgentsRun(agent);
}

absl::Status CheckAddedAgent(const v1::AddedAgent& added) {
  if (added.removed() && IsName(added.agent().name())) return absl::OkStatus();
  RETURN_IF_ERROR(CheckAgent(added.agent()));
  return CheckPackageSources(added.sources());
}

absl::StatusOr<std::map<std::string, v1::Agent>> LoadAgents(const Path& home) {
  ASSIGN_OR_RETURN(const SourceFiles files, ReadFolder(home, "agents"));
  std::map<std::string, v1::Agent> agents;
  for (const auto& named : files) {
    v1::Agent& agent = agents[named.first];
    RETURN_IF_ERROR(MergeToml(named.second.text, named.second.path, agent, [&] {
      agent.set_name(named.first);
      return CheckAgent(agent);
    }));
  }
  return agents;
}

std::string AgentPinName(absl::string_view name) {
  return absl::StrCat(kAgentPinPrefix, name);
}

v1::AcceptPinRequest AgentPin(const v1::AddedAgent& added) {
  v1::AcceptPinRequest pin;
  pin.set_name(AgentPinName(added.agent().name()));
  pin.set_definition(ToStoredJson(added));
  pin.set_hash(HashId({pin.definition()}));
  return pin;
}

absl::Status CheckChoreForAgent(const v1::Chore& chore) {
  const bool has_own_steps =
      chore.scripted() || chore.reads_diff() ||
      std::ranges::any_of(chore.steps(), [](const v1::PlannedStep& step) {
        return step.fetch() || step.fixed();
      });
  const bool has_shell = !std::ranges::all_of(
      chore.definitions(), &std::string::empty, &v1::Tool::shell_parameter);
  if (has_shell && !has_own_steps) return absl::OkStatus();
  return Invalid("agent: a coding agent cannot do the chore '", chore.name(),
                 has_own_steps ? "', which has steps of its own"
                               : "', which may not run commands",
                 "; use a chore such as fix");
}

}  // namespace agentvault
