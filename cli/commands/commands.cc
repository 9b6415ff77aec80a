#include "cli/commands/commands.h"

#include <algorithm>
#include <iostream>
#include <span>
#include <utility>

#include "CLI/CLI.hpp"
#include "absl/strings/str_split.h"
#include "cli/local_token.h"
#include "lib/base/status.h"

namespace agentvault::cli {
namespace {

// What parsing the command line finds.
struct Parsed {
  const Subcommand* command = nullptr;
  bool json = false;
  std::string env_file;
};

template <typename Value>
CLI::Option* BindValue(CLI::App& app, const std::string& name, Value& value) {
  return app.add_option(name, value);
}

// CLI11 would take "" for an absent value.
template <typename Value>
CLI::Option* BindValue(CLI::App& app, const std::string& name,
                       std::optional<Value>& value) {
  return app.add_option_function<Value>(
      name, [&value](const Value& given) { value = given; });
}

CLI::Option* BindValue(CLI::App& app, const std::string& name, bool& value) {
  return app.add_flag(name, value);
}

std::string RejectEmpty(const std::string& text) {
  return text.empty() ? "the value is empty" : "";
}

CLI::Option* DeclareFlag(CLI::App& app, Flags::Flag& flag) {
  const std::pair<std::string, std::string> usage =
      absl::StrSplit(flag.usage, ' ');
  CLI::Option& option = *std::visit(
      [&](auto& value) { return BindValue(app, usage.first, value); },
      flag.value);
  const FlagRules& rules = flag.rules;
  option.description(flag.help)
      ->type_name(usage.second)
      ->required(rules.required);
  // A repeated option takes one value each time.
  if (option.nonpositional()) option.allow_extra_args(false);
  if (!rules.may_be_empty && !std::holds_alternative<bool>(flag.value))
    option.check(RejectEmpty);
  if (!rules.one_of.empty()) option.check(CLI::IsMember(rules.one_of));
  if (rules.range)
    option.check(CLI::Range(rules.range->first, rules.range->second));
  if (rules.commas) option.delimiter(',');
  if (rules.by_default != nullptr)
    option.default_val(std::string(rules.by_default));
  return &option;
}

void DeclareCommand(CLI::App& app, const Subcommand& command, Parsed& parsed) {
  app.footer(command.footer);
  if (command.run || app.get_parent() == nullptr) {
    app.add_flag("--json", parsed.json, "Print the result as JSON");
    app.add_option("--env-file", parsed.env_file,
                   "Read settings from this file")
        ->type_name("FILE")
        ->check(RejectEmpty);
  }
  std::vector<std::pair<CLI::Option*, FlagRules>> options;
  for (Flags::Flag& flag : command.flags->declared)
    options.emplace_back(DeclareFlag(app, flag), flag.rules);
  for (const auto& [option, rules] : options) {
    if (rules.needs != nullptr) option->needs(app.get_option(rules.needs));
    if (rules.excludes != nullptr)
      option->excludes(app.get_option(rules.excludes));
  }
  if (command.run) {
    app.callback([&parsed, &command] { parsed.command = &command; });
    return;
  }
  app.require_subcommand(1);
  for (const Subcommand& child : command.children) {
    CLI::App& added = *app.add_subcommand(child.name, child.help);
    if (*child.help == '\0') added.group("");
    DeclareCommand(added, child, parsed);
  }
}

// Prints the commands or flags that the last of `words` could be.
void PrintCompletions(const CLI::App& app, std::span<const std::string> words) {
  const CLI::App* command = &app;
  for (const std::string& word : words.first(words.size() - 1)) {
    const auto named = command->get_subcommands(
        [&word](const CLI::App* next) { return next->get_name() == word; });
    if (!named.empty()) command = named.front();
  }
  if (words.back().starts_with('-')) {
    for (const CLI::Option* option : command->get_options()) {
      for (const std::string& name : option->get_lnames())
        std::cout << "--" << name << "\n";
    }
    return;
  }
  for (const CLI::App* next : command->get_subcommands({})) {
    if (!next->get_group().empty()) std::cout << next->get_name() << "\n";
  }
}

}  // namespace

// In the order of --help. Each function is defined in its command's file.
void AddAllCommands(Subcommand& program) {
#define ADD(function)         \
  void function(Subcommand&); \
  function(program)
  ADD(AddUpCommands);
  ADD(AddDoctorCommand);
  ADD(AddInitCommand);
  ADD(AddCertsCommand);
  ADD(AddCompletionCommand);
  ADD(AddRepoCommands);
  ADD(AddAgentCommands);
  ADD(AddSubmitCommands);
  ADD(AddTaskCommands);
  ADD(AddReportCommands);
  ADD(AddApproveCommands);
  ADD(AddDropCommands);
  ADD(AddMcpCommand);
  ADD(AddLogCommand);
  ADD(AddVerifyCommands);
  ADD(AddExportCommand);
  ADD(AddKeyCommands);
  ADD(AddBackupCommands);
  ADD(AddReopenCommand);
  ADD(AddReconcileCommand);
  ADD(AddEraseCommand);
  ADD(AddWitnessCommand);
  ADD(AddTokenCommands);
  ADD(AddChoresCommand);
  ADD(AddOsvCommands);
  ADD(AddToolsCommands);
#undef ADD
}

int RunCommandLine(Strings arguments, Environment environment) {
  Subcommand program{
      "agent-vault",
      "Run an agent's tasks in sandboxes, with a signed record."};
  program.footer =
      "An ID may be any unique prefix of a task's id.\n"
      "Settings come from the environment, then --env-file, then\n"
      "AGENT_VAULT_HOME/.env.\n"
      "Exit codes: 0 success, 1 a task or check failed, 2 bad usage or input,\n"
      "3 a service cannot be reached.";
  AddAllCommands(program);
  CLI::App app(program.help, program.name);
  app.set_version_flag("--version", "agent-vault " AGENT_VAULT_VERSION);
  Parsed parsed;
  DeclareCommand(app, program, parsed);
  if (arguments.size() > 1 && arguments[0] == "complete") {
    PrintCompletions(app, arguments);
    return kExitSuccess;
  }

  // Keep exec's command from CLI11, which would read "[a,b]" in it as a list.
  Strings command;
  if (const auto dashes = std::ranges::find(arguments, "--");
      dashes != arguments.end() &&
      std::find(arguments.begin(), dashes, "exec") != dashes) {
    command.assign(dashes + 1, arguments.end());
    arguments.erase(dashes, arguments.end());
  }
  std::ranges::reverse(arguments);  // CLI11 takes them in this order.
  try {
    app.parse(arguments);
    if (!command.empty() && !app.got_subcommand("exec"))
      throw CLI::ExtrasError(command);
  } catch (const CLI::ParseError& error) {
    if (dynamic_cast<const CLI::ExtrasError*>(&error) != nullptr &&
        command.empty() && app.got_subcommand("exec")) {
      return ReportError(
          Invalid("put -- before the command: agent-vault exec -- COMMAND..."),
          parsed.json);
    }
    return app.exit(error) == 0 ? kExitSuccess : kExitBadInput;
  }

  absl::StatusOr<Invocation> invocation =
      ReadInvocation(parsed.command->needs, std::move(environment),
                     parsed.env_file, parsed.json);
  if (!invocation.ok()) return ReportError(invocation.status(), parsed.json);
  invocation->command = std::move(command);
  for (const std::string& warning : invocation->warnings)
    Say("warning: " + warning);
  const Exit exit = parsed.command->run(*invocation);
  if (exit.ok()) return *exit;
  return ReportError(AdviseOnLocalToken(*invocation, exit.status()),
                     parsed.json);
}

}  // namespace agentvault::cli
