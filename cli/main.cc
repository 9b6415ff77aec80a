#include <csignal>
#include <utility>

#include "cli/commands/commands.h"
#include "lib/config/env_files.h"

int main(int argc, char** argv) {
  agentvault::DropRelativeFoldersFromPath();
  // A write that exceeds the file size limit then fails, and can be reported.
  std::signal(SIGXFSZ, SIG_IGN);
  std::vector<std::string> arguments(argv + 1, argv + argc);
  if (agentvault::Path(argv[0]).filename() == "alethech-verify") {
    arguments.insert(arguments.begin(), "verify");
  }
  return agentvault::cli::RunCommandLine(std::move(arguments),
                                         agentvault::CurrentEnvironment());
}
