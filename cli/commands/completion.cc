// Each script asks `agent-vault complete WORD...` what may follow those words,
// so it never falls behind the commands.

#include <map>

#include "cli/commands/commands.h"

namespace agentvault::cli {
namespace {

struct CompletionFlags : Flags {
  const std::string& shell =
      Option("SHELL", "Your shell",
             {.required = true, .one_of = {"bash", "zsh", "fish"}});
};

Exit ShowCompletion(const Invocation& invocation,
                    const CompletionFlags& flags) {
  const std::map<std::string, std::string> scripts = {
      {"bash", R"sh(_agent_vault() {
  local words
  words=$(agent-vault complete "${COMP_WORDS[@]:1:COMP_CWORD}")
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "${COMP_WORDS[COMP_CWORD]}")
}
complete -o default -F _agent_vault agent-vault
)sh"},
      {"zsh", R"sh(#compdef agent-vault
_agent-vault() {
  compadd -- ${(f)"$(agent-vault complete "${(@)words[2,CURRENT]}")"} || _files
}
# From fpath, this file is the function. Sourced, it has to register it.
if [[ $funcstack[1] == _agent-vault ]]; then _agent-vault; else compdef _agent-vault agent-vault; fi
)sh"},
      {"fish", R"sh(function __agent_vault_words
    set -l typed (commandline -ct | string collect -a)
    agent-vault complete (commandline -opc)[2..] $typed | string match -- "$typed*"
end
# Files are offered only where no command or flag fits.
complete -c agent-vault -f -n '__agent_vault_words >/dev/null' -a '(__agent_vault_words)'
)sh"}};
  const std::string& script = scripts.at(flags.shell);
  return invocation.Show({{"script", script}}, script);
}

}  // namespace

void AddCompletionCommand(Subcommand& program) {
  program.Add("completion", "Print a shell completion script", ShowCompletion,
              Needs::kNothing);
}

}  // namespace agentvault::cli
