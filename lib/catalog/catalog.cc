#include "lib/catalog/catalog.h"

#include <algorithm>
#include <map>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "lib/base/embedded.h"
#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/catalog/choice.h"
#include "lib/catalog/ecosystems.h"
#include "lib/catalog/limits.h"
#include "lib/catalog/mcp_tools.h"
#include "lib/catalog/releases.h"
#include "lib/catalog/source_files.h"
#include "lib/config/toml.h"
#include "lib/crypto/crypto.h"
#include "re2/re2.h"

namespace agentvault {
namespace {

constexpr const char* kFallbackChore = "general";
constexpr uint32_t kDefaultMaxSteps = 250;
constexpr uint32_t kMaxSteps = 1000;

template <typename Items>
auto FindNamed(const Items& items, const std::string& name) {
  const auto found = std::ranges::find_if(
      items, [&](const auto& item) { return item.name() == name; });
  return found == items.end() ? nullptr : &*found;
}

template <typename Items>
std::string NamesOf(const Items& items) {
  return absl::StrJoin(items, ", ", [](std::string* out, const auto& item) {
    out->append(item.name());
  });
}

absl::Status CheckTrialTool(const v1::Tool& tool) {
  using Parameter = v1::ToolParameter;
  using Needed = std::map<std::string, Parameter::Type>;
  const Needed needed = tool.trial() == v1::Tool::TRIAL_COMMAND
                            ? Needed{{"command", Parameter::TYPE_STRING},
                                     {"tree", Parameter::TYPE_STRING}}
                            : Needed{{"path", Parameter::TYPE_STRING},
                                     {"first_line", Parameter::TYPE_INTEGER},
                                     {"last_line", Parameter::TYPE_INTEGER},
                                     {"text", Parameter::TYPE_STRING}};
  for (const auto& [name, type] : needed) {
    const Parameter* parameter = FindNamed(tool.parameters(), name);
    if (parameter == nullptr || !parameter->required() ||
        parameter->type() != type) {
      return Invalid("trial: needs a required ", NameOf(type), " parameter '",
                     name, "'");
    }
  }
  if (tool.shell_parameter().empty() && !tool.reports() && !tool.calls_model())
    return absl::OkStatus();
  return Invalid(
      "trial: cannot be combined with shell_parameter, reports or calls_model");
}

absl::Status CheckTool(const v1::Tool& tool) {
  if (tool.name() == "plan" || tool.name() == "finish") {
    return Invalid(
        "the tool names 'plan' and 'finish' are reserved; rename the file");
  }
  if (tool.description().empty()) return Invalid("description: is required");
  if (tool.command().empty()) return Invalid("command: is required");
  if (!(tool.mcp_server() + tool.mcp_tool() + tool.input_schema()).empty()) {
    return Invalid(
        "a tool's file cannot define an MCP tool; list the server under "
        "mcp_servers in a chore");
  }
  if (!tool.data().empty() && !IsName(tool.data())) {
    return Invalid("data: expected a lower-case directory name, not a path");
  }
  if (!tool.public_data().empty() &&
      (!IsName(tool.public_data()) || tool.public_data() == tool.data())) {
    return Invalid(
        "public_data: expected a lower-case directory name that differs from "
        "`data`");
  }
  for (int i = 0; i < tool.parameters_size(); ++i) {
    const v1::ToolParameter& parameter = tool.parameters(i);
    if (!IsName(parameter.name()) ||
        parameter.type() == v1::ToolParameter::TYPE_UNSPECIFIED) {
      return Invalid("parameters[", i,
                     "]: a parameter needs a lower-case name and a type");
    }
  }
  if (tool.trial() != v1::Tool::TRIAL_UNSPECIFIED) return CheckTrialTool(tool);
  if (tool.shell_parameter().empty()) return absl::OkStatus();
  const auto* script = FindNamed(tool.parameters(), tool.shell_parameter());
  if (script == nullptr || !script->required() ||
      script->type() != v1::ToolParameter::TYPE_STRING) {
    return Invalid("shell_parameter: must name a required string parameter");
  }
  return absl::OkStatus();
}

absl::Status CheckStep(const v1::PlannedStep& step, const v1::Chore& chore) {
  const v1::Tool* tool = FindNamed(chore.definitions(), step.tool());
  // Which tools a server has is known only from its pin.
  if (tool == nullptr && IsMcpToolName(chore, step.tool()) && !step.fetch())
    return ParseJson(step.arguments()).status();
  if (tool == nullptr) {
    return Invalid("'", OneLine(step.tool()), "' is not in this chore's tools");
  }
  if (step.title().empty()) return Invalid("a step needs a title");
  if (step.fetch() && tool->calls_model()) {
    return Invalid("a fetch step may not call the model");
  }
  if (step.observes() != v1::OBSERVATION_UNSPECIFIED &&
      (!step.fixed() || step.fetch() || !tool->reports())) {
    return Invalid("an observed step must be fixed, and its tool must report");
  }
  if (tool->trial() != v1::Tool::TRIAL_UNSPECIFIED)
    return Invalid("only a model can run a trial");
  ASSIGN_OR_RETURN(const Json arguments, ParseJson(step.arguments()));
  return CheckArguments(*tool, arguments);
}

// A name has one pin, so every chore must mean the same server by it.
absl::Status CheckServers(const v1::Chore& chore, const v1::Catalog& catalog) {
  for (int i = 0; i < chore.mcp_servers_size(); ++i) {
    const v1::McpServer& server = chore.mcp_servers(i);
    if (!RE2::FullMatch(server.name(), "[a-z][a-z0-9-]{0,19}") ||
        server.command().empty() || !server.listing().empty() ||
        FindNamed(chore.mcp_servers(), server.name()) != &server) {
      return Invalid(
          "mcp_servers[", i,
          "]: a server needs a command, and a unique name of up to 20 "
          "lower-case letters, digits and '-'");
    }
    for (const v1::Chore& other : catalog.chores()) {
      const v1::McpServer* same = FindNamed(other.mcp_servers(), server.name());
      if (same != nullptr && ServerHash(*same) != ServerHash(server)) {
        return Invalid(
            "mcp_servers[", i, "]: the chore '", other.name(),
            "' has a server with the same name and a different command");
      }
    }
  }
  return absl::OkStatus();
}

// Also fills in what the file leaves out.
absl::Status CompleteChore(v1::Chore& chore, const v1::Catalog& catalog) {
  if (chore.max_steps() < 1 || chore.max_steps() > kMaxSteps) {
    return Invalid("max_steps: must be from 1 to ", kMaxSteps);
  }
  if (!chore.definitions().empty()) {
    return Invalid(
        "definitions: cannot be set here; define each tool in its own file");
  }
  RETURN_IF_ERROR(CheckPhrases(chore));
  RETURN_IF_ERROR(CheckServers(chore, catalog));
  for (int i = 0; i < chore.tools_size(); ++i) {
    const v1::Tool* tool = FindNamed(catalog.tools(), chore.tools(i));
    if (tool == nullptr) {
      return Invalid("tools[", i, "]: '", OneLine(chore.tools(i)),
                     "' is not one of ", NamesOf(catalog.tools()));
    }
    *chore.add_definitions() = *tool;
  }
  for (const std::string& name : chore.repair_tools()) {
    if (FindNamed(chore.definitions(), name) == nullptr)
      return Invalid("repair_tools: '", OneLine(name), "' is not in `tools`");
  }
  for (int i = 0; i < chore.steps_size(); ++i) {
    v1::PlannedStep& step = *chore.mutable_steps(i);
    if (step.arguments().empty()) step.set_arguments("{}");
    if (step.fetch() && i > 0 && !chore.steps(i - 1).fetch()) {
      return Invalid("steps[", i,
                     "]: fetch steps must come before all other steps");
    }
    if (step.fixed() && i > 0 && !chore.steps(i - 1).fetch() &&
        !chore.steps(i - 1).fixed()) {
      return Invalid(
          "steps[", i,
          "]: fixed steps must come before all other steps except fetch steps");
    }
    RETURN_IF_ERROR(
        Annotate(CheckStep(step, chore), absl::StrCat("steps[", i, "]")));
  }
  return absl::OkStatus();
}

bool HasType(const Json& value, v1::ToolParameter::Type type) {
  switch (type) {
    case v1::ToolParameter::TYPE_STRING:
      return value.is_string();
    case v1::ToolParameter::TYPE_INTEGER:
      return value.is_number_integer();
    default:
      return value.is_boolean();
  }
}

}  // namespace

const v1::Catalog& ShippedCatalog() {
  // A test keeps the shipped files valid.
  static const v1::Catalog kShipped = *LoadCatalog("");
  return kShipped;
}

absl::StatusOr<v1::Catalog> LoadCatalog(const Path& home) {
  RETURN_IF_ERROR(CheckEcosystems());
  v1::Catalog catalog;
  ASSIGN_OR_RETURN(const SourceFiles tools, ReadFolder(home, "tools"));
  for (const auto& [name, file] : tools) {
    v1::Tool& tool = *catalog.add_tools();
    RETURN_IF_ERROR(MergeToml(file.text, file.path, tool, [&] {
      tool.set_name(name);
      return CheckTool(tool);
    }));
    // An unchanged copy of a built-in tool is that tool, and needs no pin.
    if (!EmbeddedFiles().contains(file.path)) tool = *CurrentVersionOf(&tool);
  }
  ASSIGN_OR_RETURN(const SourceFiles chores, ReadFolder(home, "chores"));
  for (const auto& [name, file] : chores) {
    v1::Chore& chore = *catalog.add_chores();
    chore.set_max_steps(kDefaultMaxSteps);
    RETURN_IF_ERROR(MergeToml(file.text, file.path, chore,
                              [&] { return CompleteChore(chore, catalog); }));
    chore.set_name(name);
  }
  return catalog;
}

absl::StatusOr<v1::Chore> ChooseChore(const v1::Catalog& catalog,
                                      const std::string& name,
                                      const std::string& task,
                                      bool has_change) {
  const v1::Chore* chore =
      name.empty() ? ChoreForWords(catalog, task, has_change) : nullptr;
  if (chore == nullptr)
    chore = FindNamed(catalog.chores(), name.empty() ? kFallbackChore : name);
  if (chore != nullptr) return *chore;
  return Invalid("chore: '", OneLine(name, 80), "' is not one of ",
                 NamesOf(catalog.chores()));
}

const v1::Tool* FindTool(const v1::Chore& chore, const std::string& name) {
  return CurrentVersionOf(FindNamed(chore.definitions(), name));
}

bool HasFixedReport(const v1::Chore& chore) {
  return std::ranges::any_of(chore.steps(), [&](const v1::PlannedStep& step) {
    const v1::Tool* tool = FindTool(chore, step.tool());
    return step.fixed() && tool != nullptr && tool->reports();
  });
}

bool HasTrials(const v1::Chore& chore) {
  return chore.reads_diff() && !chore.proposes_patch() &&
         std::ranges::any_of(chore.definitions(), &v1::Tool::trial);
}

absl::Status CheckArguments(const v1::Tool& tool, const Json& arguments) {
  if (!arguments.is_object()) {
    return Invalid("the arguments of ", tool.name(), " must be a JSON object");
  }
  // Its server checks the rest.
  if (!tool.mcp_server().empty()) return absl::OkStatus();
  for (const auto& [name, value] : arguments.get_ref<const Json::object_t&>()) {
    if (FindNamed(tool.parameters(), name) == nullptr) {
      return Invalid(tool.name(), " has no parameter '", OneLine(name, 80),
                     "'; it takes [", NamesOf(tool.parameters()), "]");
    }
  }
  for (const v1::ToolParameter& parameter : tool.parameters()) {
    const Json& value = Member(arguments, parameter.name().c_str());
    if (value.is_null() ? parameter.required()
                        : !HasType(value, parameter.type())) {
      return Invalid(tool.name(), " needs '", parameter.name(),
                     "' to be of type ", NameOf(parameter.type()));
    }
  }
  const std::string script = TextOf(arguments, tool.shell_parameter().c_str());
  if (script.size() > kMaxArgumentBytes || absl::StrContains(script, '\0')) {
    return Invalid("'", tool.shell_parameter(),
                   "' must be under 128 KiB, with no NUL");
  }
  return absl::OkStatus();
}

const v1::PlannedStep* FindStandardStep(const v1::Chore& chore,
                                        const std::string& tool,
                                        const Json& arguments) {
  const auto found =
      std::ranges::find_if(chore.steps(), [&](const v1::PlannedStep& step) {
        return step.tool() == tool &&
               ParseJson(step.arguments()).value_or(nullptr) == arguments;
      });
  return found == chore.steps().end() ? nullptr : &*found;
}

std::string PinName(const v1::Tool& tool) { return "tool/" + tool.name(); }

std::string ToolHash(const v1::Tool& tool) {
  return HashId({ToStoredJson(tool)});
}

}  // namespace agentvault
