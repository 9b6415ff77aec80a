#include "cli/repo/lookup.h"

#include <cstdlib>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "lib/base/files.h"
#include "lib/base/subprocess.h"
#include "lib/config/env_files.h"
#include "re2/re2.h"

namespace agentvault::cli {
namespace {

constexpr std::chrono::seconds kLookupTimeout{30};
constexpr const char* kLineWithUrl = R"((?m)^(https?://\S+))";

}  // namespace

std::optional<FoundSource> AskPackageManagers(const SourceKind& kind,
                                              const Environment& environment) {
  std::error_code error;
  std::string scratch = std::filesystem::absolute(
      std::filesystem::temp_directory_path(error) / "agent-vault-XXXXXX",
      error);
  if (mkdtemp(scratch.data()) == nullptr) return std::nullopt;
  const absl::Cleanup remove = [&] { RemoveTree(scratch).IgnoreError(); };
  Command command{.environment = {"SCRATCH=" + scratch}};
  for (const auto& [name, value] : environment) {
    if (!LooksLikeSetting(name) && name != "SCRATCH" && name != "PATH")
      command.environment.push_back(absl::StrCat(name, "=", value));
  }
  for (const SourceKind::Lookup& lookup : kind.lookups()) {
    // Managers look for settings in each folder above their own, and anyone may
    // write to the one above the scratch folder.
    command.arguments = {
        "sh", "-c",
        absl::StrCat("cd / || exit\n", lookup.script(), "\nexit 0")};
    FoundSource found{.url = "", .origin = lookup.origin()};
    if (RE2::PartialMatch(
            Run(command, kLookupTimeout).value_or(""),
            lookup.pattern().empty() ? kLineWithUrl : lookup.pattern(),
            &found.url)) {
      return found;
    }
  }
  return std::nullopt;
}

}  // namespace agentvault::cli
