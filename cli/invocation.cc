#include "cli/invocation.h"

#include <filesystem>
#include <string>
#include <utility>

#include "lib/base/status.h"

namespace agentvault::cli {

absl::StatusOr<Invocation> ReadInvocation(Dotenv scope, bool json) {
  Environment environment = CurrentEnvironment();
  // Such a command uses no home, and may run in a package's build.
  if (scope == Dotenv::kNothing) environment.emplace("HOME", "/");
  std::error_code ignored;
  if (scope != Dotenv::kNothing &&
      std::filesystem::is_regular_file(".env", ignored)) {
    const absl::StatusOr<std::string> text = ReadFile(".env");
    const absl::StatusOr<Environment> file =
        text.ok() ? ParseDotenv(*text, environment) : text.status();
    if (scope == Dotenv::kAll) RETURN_IF_ERROR(Annotate(file.status(), ".env"));
    for (const auto& [name, value] : file.value_or(Environment())) {
      const bool ours =
          name.starts_with("AGENT_VAULT_") || IsPlannerSetting(name);
      if (scope == Dotenv::kAll ? ours : name == "AGENT_VAULT_HOME") {
        environment.emplace(name, value);
      }
    }
  }
  if (scope == Dotenv::kHomeOnly) {
    // These matter only to the services, so a mistake in them stops nothing
    // else.
    std::erase_if(environment, [](const auto& entry) {
      return entry.first.starts_with("AGENT_VAULT_LLM_") ||
             IsPlannerSetting(entry.first);
    });
  }
  ASSIGN_OR_RETURN(Settings settings, Settings::From(environment));
  return Invocation{std::move(settings), std::move(environment), json};
}

}  // namespace agentvault::cli
