#include <string>

#include "absl/strings/str_format.h"
#include "cli/commands/commands.h"
#include "cli/commands/shared_flags.h"
#include "cli/connection.h"
#include "cli/repo/add_agent.h"
#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/base/text.h"

namespace agentvault::cli {
namespace {

struct AgentFlag : virtual Flags {
  const std::string& name =
      Option("NAME", "Such as claude, codex or aider", {.required = true});
};

struct AddAgentFlags : AgentFlag, SourceFlags {};

Exit AddAgent(const Invocation& invocation, const AddAgentFlags& flags) {
  return AddCodingAgent(
      invocation, ToUtf8(flags.name),
      {.sources = flags.sources, .addresses = flags.addresses}, flags.yes);
}

std::string StateOf(const v1::ListAgentsResponse::Entry& entry) {
  if (!entry.has_installed()) return "on offer";
  const bool is_current =
      !entry.has_offered() ||
      ToStoredJson(entry.offered()) == ToStoredJson(entry.installed());
  return is_current ? "installed" : "outdated";
}

Exit ListAgents(const Invocation& invocation) {
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  ASSIGN_OR_RETURN(const v1::ListAgentsResponse list,
                   connection->CallGateway(&GatewayStub::ListAgents,
                                           v1::ListAgentsRequest()));
  constexpr absl::string_view kRow = "%-12s  %-10s  %-9s  %-9s  %s\n";
  std::string text =
      absl::StrFormat(kRow, "NAME", "VERSION", "STATE", "API", "DESCRIPTION");
  std::string notes;
  for (const v1::ListAgentsResponse::Entry& entry : list.agents()) {
    const v1::Agent& agent =
        entry.has_installed() ? entry.installed() : entry.offered();
    const std::string name = OneLine(entry.name());
    absl::StrAppendFormat(&text, kRow, name, OneLine(agent.version()),
                          StateOf(entry), NameOf(agent.api()),
                          OneLine(agent.description()));
    if (StateOf(entry) == "outdated") {
      absl::StrAppend(&notes, "The file of ", name,
                      " has changed since it was added. For version ",
                      OneLine(entry.offered().version()),
                      " as it now is: agent-vault agent add ", name, "\n");
    }
  }
  return invocation.Show(ToFullJson(list), text + notes);
}

Exit RemoveAgent(const Invocation& invocation, const AgentFlag& flags) {
  v1::RemoveAgentRequest request;
  request.set_name(ToUtf8(flags.name));
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  RETURN_IF_ERROR(
      connection->CallGateway(&GatewayStub::RemoveAgent, request).status());
  return invocation.Show({{"name", request.name()}, {"removed", true}},
                         "Removed " + OneLine(request.name()) + ".\n");
}

}  // namespace

void AddAgentCommands(Subcommand& program) {
  Subcommand& agent = program.Add(
      "agent", "Install coding agents, such as Claude Code, Codex and aider");
  agent.Add("add", "Install a pinned version of a coding agent", AddAgent)
      .footer =
      "It shows the agent's terms and where it will download from. At a "
      "terminal\n"
      "it asks once.\n\n"
      "Example:\n  agent-vault agent add codex";
  agent.Add("list", "List the coding agents that are installed or on offer",
            ListAgents);
  agent.Add("remove", "Forget a coding agent, and delete its files",
            RemoveAgent);
}

}  // namespace agentvault::cli
