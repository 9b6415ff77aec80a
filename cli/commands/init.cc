#include "absl/strings/ascii.h"
#include "cli/arguments.h"
#include "cli/commands/commands.h"
#include "cli/local/home.h"
#include "lib/base/proto_json.h"

namespace agentvault::cli {
namespace {

struct InitFlags : Flags {
  const Strings& keys = Option<Strings>(
      "--key ROLE=FILE",
      "Use your own PEM key for root (not copied), log or a service");
};

Exit Init(const Invocation& invocation, const InitFlags& flags) {
  const Settings& settings = invocation.settings;
  NewLog log;
  for (const std::string& text : flags.keys) {
    const auto [name, file] = SplitAssignment(text);
    const v1::Role role =
        ParseEnum<v1::Role>(name).value_or(v1::ROLE_UNSPECIFIED);
    if (file.empty() ||
        (role != v1::ROLE_ROOT && std::ranges::count(kKeyRoles, role) == 0)) {
      return Invalid(
          "--key: expected ROLE=FILE, for root, log, gateway, planner, "
          "executor or ledger");
    }
    ASSIGN_OR_RETURN(const SigningKey key, SigningKey::Load(file));
    if (!log.keys.emplace(role, key).second) {
      return Invalid("--key: ", name, " is given twice");
    }
  }
  RETURN_IF_ERROR(CreateHome(settings, log));
  ASSIGN_OR_RETURN(const std::string root, ReadFile(settings.RootKeyFile()));
  return invocation.Show(
      {{"home", settings.home},
       {"root_key", std::string(absl::StripAsciiWhitespace(root))}},
      absl::StrCat("Created a new ledger in ", settings.home.string(),
                   ". Auditors pin its root key:\n", root));
}

}  // namespace

void AddInitCommand(Subcommand& program) {
  program.Add("init", "Create a new ledger and its keys, as `up` does", Init);
}

}  // namespace agentvault::cli
