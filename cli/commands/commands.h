// How a command is registered. To add one, write commands/NAME.cc (erase.cc is
// a short example), and add its function to the list in commands.cc.

#ifndef CLI_COMMANDS_COMMANDS_H_
#define CLI_COMMANDS_COMMANDS_H_

#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "cli/invocation.h"

namespace agentvault::cli {

// Unless a rule says otherwise, a flag is optional and rejects "", so that an
// unset variable in a script cannot silently mean the default.
struct FlagRules {
  bool required = false;
  bool may_be_empty = false;
  const char* by_default = nullptr;
  std::vector<std::string> one_of = {};
  std::optional<std::pair<int, int>> range = {};
  // A list also accepts "a,b".
  bool commas = false;
  // These name another flag of the same command.
  const char* needs = nullptr;
  const char* excludes = nullptr;
};

// A command's flags are the members of a struct that derives from this one.
// Each refers to a value that is set before the command runs.
struct Flags {
  struct Flag {
    const char* usage;
    const char* help;
    FlagRules rules;
    std::variant<bool, uint32_t, std::string, std::vector<uint32_t>,
                 std::vector<std::string>, std::optional<int>,
                 std::optional<std::string>>
        value;
  };

  Flags() = default;
  Flags(const Flags&) = delete;

  // `usage` is "--name PLACEHOLDER" for an option, or "NAME" for an argument.
  template <typename Value = std::string>
  const Value& Option(const char* usage, const char* help,
                      const FlagRules& rules = {}) {
    declared.push_back({usage, help, rules, false});
    return declared.back().value.emplace<Value>();
  }
  const bool& Switch(const char* names, const char* help,
                     const FlagRules& rules = {}) {
    return Option<bool>(names, help, rules);
  }

  std::list<Flag> declared;
};

using Strings = std::vector<std::string>;

// A command, or a group of commands such as `key` or the program itself.
struct Subcommand {
  // Adds a command with no flags of its own or, with no `run`, a group.
  Subcommand& Add(const char* name, const char* help,
                  Exit (*run)(const Invocation&) = nullptr,
                  Needs needs = Needs::kClient) {
    return children.emplace_back(Subcommand{name, help, run, needs});
  }

  template <typename OwnFlags>
  Subcommand& Add(const char* name, const char* help,
                  Exit (*run)(const Invocation&, const OwnFlags&),
                  Needs needs = Needs::kClient) {
    const auto own = std::make_shared<OwnFlags>();
    const auto bound = [run, own](const Invocation& invocation) {
      return run(invocation, *own);
    };
    return children.emplace_back(Subcommand{name, help, bound, needs, own});
  }

  const char* name;
  // If it is empty, the command is hidden from --help and from completion.
  const char* help;
  std::function<Exit(const Invocation&)> run = nullptr;
  Needs needs = Needs::kClient;
  std::shared_ptr<Flags> flags = std::make_shared<Flags>();
  const char* footer = "";
  std::list<Subcommand> children = {};
};

// Parses the arguments that follow the program's name, runs the command, and
// returns its exit code.
int RunCommandLine(Strings arguments, Environment environment);

}  // namespace agentvault::cli

#endif  // CLI_COMMANDS_COMMANDS_H_
