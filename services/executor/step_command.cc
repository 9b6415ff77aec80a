#include "services/executor/step_command.h"

#include <vector>

#include "absl/strings/str_join.h"
#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/catalog/catalog.h"
#include "lib/catalog/ecosystems.h"
#include "lib/catalog/mcp_tools.h"
#include "re2/re2.h"
#include "services/executor/agent_step.h"
#include "services/executor/earlier_output.h"
#include "services/executor/left_out.h"
#include "services/executor/repository.h"

namespace agentvault::executor {
namespace {

// True if a step that is no fetch has started since the task began from its
// base.
bool HasRunOthers(const Trail& trail) {
  return std::ranges::any_of(trail.live_steps(), [](const StepRecords& step) {
    return step.start != nullptr && !step.is_job() &&
           !step.start->commit.step_start().manifests_only();
  });
}

// For `sh -c SCRIPT`, the script is the command.
std::string ScriptOf(const std::vector<std::string>& arguments) {
  static const LazyRE2 kShell = {R"((\S*/)?(ba|da|z)?sh -\w*c)"};
  const bool is_shell =
      arguments.size() >= 3 &&
      RE2::FullMatch(arguments[0] + " " + arguments[1], *kShell);
  if (is_shell) return arguments[2];
  return arguments.size() == 1 ? arguments[0] : ShellJoin(arguments);
}

absl::StatusOr<StepCommand> McpCallCommand(const v1::Chore& chore,
                                           const v1::Tool& tool,
                                           const Json& arguments,
                                           StepCommand command) {
  const auto server = std::ranges::find(chore.mcp_servers(), tool.mcp_server(),
                                        &v1::McpServer::name);
  if (server == chore.mcp_servers().end())
    return Invalid("the chore has no such MCP server");
  ASSIGN_OR_RETURN(const std::vector<v1::Tool> listed, ToolsOf(*server));
  if (std::ranges::count(listed, ToolHash(tool), ToolHash) == 0)
    return Invalid("the MCP server does not list this tool");
  command.calls_mcp = true;
  command.tool = {PinName(*server), ServerHash(*server), ""};
  command.run.add_arguments("agent-tool");
  command.run.add_arguments("mcp.call");
  command.run.set_input(DumpJson({{"server", ToCompactJson(*server)},
                                  {"tool", tool.mcp_tool()},
                                  {"arguments", arguments}}));
  return command;
}

}  // namespace

void LimitTime(const v1::Limits& limits, warden::Run& run) {
  run.set_timeout_ms(limits.timeout_ms());
  run.add_environment(
      absl::StrCat("AGENT_VAULT_STEP_SECONDS=", limits.timeout_ms() / 1000));
  run.add_environment(
      absl::StrCat("AGENT_VAULT_STEP_DISK_MIB=", limits.disk_mib()));
}

absl::StatusOr<StepCommand> StepCommand::Read(TaskReader& task,
                                              const StepRecords& step) {
  StepCommand command;
  const v1::Submission& submission = task.trail().submission();
  std::vector<v1::BlobRef> blobs = BlobsOf(task.trail().first().commit);
  blobs.push_back(step.cause->commit.move().call().arguments());
  task.ReadAhead(blobs);
  ASSIGN_OR_RETURN(const std::string repo,
                   task.Blob(submission.source().url()));
  command.task.set_repo(ToUtf8(repo));
  command.task.set_has_context(submission.has_context() ||
                               submission.has_memory());
  if (task.trail().is_exec()) {
    ASSIGN_OR_RETURN(const std::vector<std::string> arguments,
                     task.ExecCommand());
    if (arguments.empty()) return Invalid("the command is empty");
    command.chore = "exec";
    command.run.mutable_arguments()->Assign(arguments.begin(), arguments.end());
    command.script = ScriptOf(arguments);
    return command;
  }
  const v1::ToolCall& call = step.cause->commit.move().call();
  ASSIGN_OR_RETURN(const v1::Chore chore, task.Chore());
  command.chore = chore.name();
  *command.task.mutable_chore() = chore;
  if (step.makes_patch()) {
    ASSIGN_OR_RETURN(const std::vector<std::string> paths, PathsWritten(task));
    command.run = PatchCommand(submission.source().commit(), paths);
    if (!submission.has_agent()) return command;
    ASSIGN_OR_RETURN(const v1::Agent agent, task.Agent());
    command.run.add_environment("AGENT_VAULT_IGNORE=" +
                                absl::StrJoin(agent.ignore(), "\n"));
    return command;
  }
  ASSIGN_OR_RETURN(const std::string text, task.Blob(call.arguments()));
  command.earlier_outputs = MentionedOutputs(text);
  if (task.trail().RunsAgent(step)) {
    RETURN_IF_ERROR(ReadAgentsCommand(task, text, command));
    return command;
  }

  // The planner has checked all this, but the executor does not rely on it.
  const v1::Tool* tool = FindTool(chore, call.tool());
  if (tool == nullptr) {
    return Invalid("the chore has no tool '", OneLine(call.tool()), "'");
  }
  ASSIGN_OR_RETURN(const Json arguments, ParseJson(text));
  RETURN_IF_ERROR(CheckArguments(*tool, arguments));
  command.calls_model = tool->calls_model();
  if (IsName(tool->data())) command.data = tool->data();
  if (IsName(tool->public_data())) command.public_data = tool->public_data();
  if (const v1::PlannedStep* standard =
          FindStandardStep(chore, tool->name(), arguments)) {
    command.standard = *standard;
  }
  // Fetch steps come first. The same call made later is an ordinary step, and
  // does not get the fetch step's grant.
  if (command.is_fetch() && HasRunOthers(task.trail()))
    command.standard.reset();
  // A model that could run the old side again could have any attempt excused.
  if (command.standard && step.cause->commit.move().mode() != v1::MODE_MODEL)
    command.observes = command.standard->observes();
  // Only the repaired code gets far enough to show what the update does.
  if (tool->reports() &&
      std::ranges::count(chore.repair_tools(), tool->name()) > 0) {
    command.observes = v1::OBSERVATION_AFTER;
  }
  if (command.is_fetch()) {
    *command.run.mutable_environment() = AllEcosystems().fetch_environment();
  }
  if (!tool->mcp_server().empty())
    return McpCallCommand(chore, *tool, arguments, std::move(command));
  command.tool = {PinName(*tool), ToolHash(*tool), ""};
  *command.run.mutable_arguments() = tool->command();
  if (tool->trial() != v1::Tool::TRIAL_UNSPECIFIED) {
    command.trial_tree = tool->trial() == v1::Tool::TRIAL_COMMAND &&
                                 TextOf(arguments, "tree") == "base"
                             ? v1::Job::TREE_BASE
                             : v1::Job::TREE_PATCHED;
    command.script = TextOf(arguments, "command");
  }
  if (tool->shell_parameter().empty()) {
    command.run.set_input(text);
  } else {
    command.script = TextOf(arguments, tool->shell_parameter().c_str());
    command.run.add_arguments(command.script);
  }
  return command;
}

}  // namespace agentvault::executor
