#include "services/executor/step_order.h"

#include <span>
#include <vector>

#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/catalog/catalog.h"
#include "lib/catalog/ecosystems.h"
#include "lib/catalog/mcp_tools.h"
#include "re2/re2.h"
#include "services/executor/left_out.h"
#include "services/executor/repository.h"

namespace agentvault::executor {
namespace {

// True if a step that is no fetch has started since the task began from its
// base.
bool HasRunOthers(const Trail& trail) {
  return std::ranges::any_of(
      std::span(trail.steps()).subspan(trail.first_live_step()),
      [](const StepRecords& step) {
        return step.start != nullptr &&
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

absl::StatusOr<StepOrder> OrderMcpCall(const v1::Chore& chore,
                                       const v1::Tool& tool,
                                       const Json& arguments, StepOrder order) {
  const auto server = std::ranges::find(chore.mcp_servers(), tool.mcp_server(),
                                        &v1::McpServer::name);
  if (server == chore.mcp_servers().end())
    return Invalid("the chore has no such MCP server");
  ASSIGN_OR_RETURN(const std::vector<v1::Tool> listed, ToolsOf(*server));
  if (std::ranges::count(listed, ToolHash(tool), ToolHash) == 0)
    return Invalid("the tool is not one that its MCP server lists");
  order.calls_mcp = true;
  order.tool = {PinName(*server), ServerHash(*server), ""};
  order.run.add_arguments("agent-tool");
  order.run.add_arguments("mcp.call");
  order.run.set_input(DumpJson({{"server", ToCompactJson(*server)},
                                {"tool", tool.mcp_tool()},
                                {"arguments", arguments}}));
  return order;
}

}  // namespace

absl::StatusOr<StepOrder> StepOrder::Read(TaskReader& task,
                                          const StepRecords& step) {
  StepOrder order;
  const v1::Submission& submission = task.trail().submission();
  std::vector<v1::BlobRef> blobs = BlobsOf(task.trail().first().commit);
  blobs.push_back(step.cause->commit.move().call().arguments());
  task.ReadAhead(blobs);
  ASSIGN_OR_RETURN(const std::string repo,
                   task.Blob(submission.source().url()));
  order.task.set_repo(ToUtf8(repo));
  order.task.set_has_context(submission.has_context() ||
                             submission.has_memory());
  if (task.trail().is_exec()) {
    ASSIGN_OR_RETURN(const std::vector<std::string> arguments,
                     task.ExecCommand());
    if (arguments.empty()) return Invalid("the command is empty");
    order.chore = "exec";
    order.run.mutable_arguments()->Assign(arguments.begin(), arguments.end());
    order.script = ScriptOf(arguments);
    return order;
  }
  const v1::ToolCall& call = step.cause->commit.move().call();
  ASSIGN_OR_RETURN(const v1::Chore chore, task.Chore());
  order.chore = chore.name();
  *order.task.mutable_chore() = chore;
  if (step.makes_patch()) {
    ASSIGN_OR_RETURN(const std::vector<std::string> paths, PathsWritten(task));
    order.run = PatchCommand(submission.source().commit(), paths);
    return order;
  }

  // The planner has checked all this, but the executor does not rely on it.
  const v1::Tool* tool = FindTool(chore, call.tool());
  if (tool == nullptr) {
    return Invalid("the chore has no tool '", OneLine(call.tool()), "'");
  }
  ASSIGN_OR_RETURN(const std::string text, task.Blob(call.arguments()));
  ASSIGN_OR_RETURN(const Json arguments, ParseJson(text));
  RETURN_IF_ERROR(CheckArguments(*tool, arguments));
  order.calls_model = tool->calls_model();
  if (IsName(tool->data())) order.data = tool->data();
  if (IsName(tool->public_data())) order.public_data = tool->public_data();
  if (const v1::PlannedStep* standard =
          FindStandardStep(chore, tool->name(), arguments)) {
    order.standard = *standard;
  }
  // A fetch step is one of the first, which the chore fixes. Later, the same
  // call is an ordinary step, and gets no grant of the fetch's.
  if (order.is_fetch() && HasRunOthers(task.trail())) order.standard.reset();
  if (order.is_fetch()) {
    *order.run.mutable_environment() = AllEcosystems().fetch_environment();
  }
  if (!tool->mcp_server().empty())
    return OrderMcpCall(chore, *tool, arguments, std::move(order));
  order.tool = {PinName(*tool), ToolHash(*tool), ""};
  *order.run.mutable_arguments() = tool->command();
  if (tool->shell_parameter().empty()) {
    order.run.set_input(text);
  } else {
    order.script = TextOf(arguments, tool->shell_parameter().c_str());
    order.run.add_arguments(order.script);
  }
  return order;
}

}  // namespace agentvault::executor
