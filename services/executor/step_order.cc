#include "services/executor/step_order.h"

#include <vector>

#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/catalog/catalog.h"
#include "re2/re2.h"

namespace agentvault::executor {
namespace {

// For `sh -c SCRIPT`, the script is the command.
std::string ScriptOf(const std::vector<std::string>& arguments) {
  static const LazyRE2 kShell = {R"((\S*/)?(ba|da|z)?sh -\w*c)"};
  const bool is_shell =
      arguments.size() >= 3 &&
      RE2::FullMatch(arguments[0] + " " + arguments[1], *kShell);
  if (is_shell) return arguments[2];
  return arguments.size() == 1 ? arguments[0] : ShellJoin(arguments);
}

}  // namespace

absl::StatusOr<StepOrder> StepOrder::Read(TaskReader& task,
                                          const StepRecords& step) {
  StepOrder order;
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
  // The planner has checked all this, but the executor does not rely on it.
  const v1::Tool* tool = FindTool(chore, call.tool());
  if (tool == nullptr) {
    return Invalid("the chore has no tool '", OneLine(call.tool()), "'");
  }
  ASSIGN_OR_RETURN(const std::string text, task.Blob(call.arguments()));
  ASSIGN_OR_RETURN(const Json arguments, ParseJson(text));
  RETURN_IF_ERROR(CheckArguments(*tool, arguments));
  order.chore = chore.name();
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
