#include "cli/invocation.h"

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "lib/base/status.h"
#include "lib/config/env_files.h"
#include "lib/config/text_file.h"
#include "re2/re2.h"

namespace agentvault::cli {
namespace {

bool IsNeeded(Needs needs, const std::string& name) {
  static const LazyRE2 kForClients = {
      "AGENT_VAULT_(CACHE|URL|TOKEN|CA_FILE|.*TLS_DIR|INSECURE_PLAINTEXT|.*_"
      "ADDRESS)"};
  static const LazyRE2 kForImages = {
      "AGENT_VAULT_(CACHE|MIRROR|SANDBOX|DOCKER_SOCKET)"};
  return needs == Needs::kAll || !LooksLikeSetting(name) ||
         name == "AGENT_VAULT_HOME" ||
         (needs == Needs::kClient && RE2::FullMatch(name, *kForClients)) ||
         (needs == Needs::kImage && RE2::FullMatch(name, *kForImages));
}

// Someone who keeps settings in ./.env must hear that they do not apply. The
// file may be a stranger's, so nothing in it is used or shown.
std::vector<std::string> WarnOfUnreadFile(Needs needs, const Path& home,
                                          bool home_is_set) {
  static const LazyRE2 kAnySetting = {
      R"((?m)^[ \t]*(export[ \t]+)?(AGENT_VAULT_\w+|VULTR_INFERENCE_API_KEY)[ \t]*=[ \t]*[^\s#])"};
  static const LazyRE2 kHomeSetting = {
      R"((?m)^[ \t]*(export[ \t]+)?AGENT_VAULT_HOME[ \t]*=[ \t]*[^\s#])"};
  std::error_code ignored;
  if (Exists(home / kEnvFileName) || (needs != Needs::kAll && home_is_set) ||
      !std::filesystem::is_regular_file(
          std::filesystem::status(kEnvFileName, ignored)) ||
      // Such as a link into /proc, where a read can wait for ever.
      std::filesystem::file_size(kEnvFileName, ignored) == 0 ||
      !RE2::PartialMatch(NormalizeTextFile(ReadFile(kEnvFileName).value_or("")),
                         needs == Needs::kAll ? *kAnySetting : *kHomeSetting)) {
    return {};
  }
  return {absl::StrCat(
      "the settings in ./.env are ignored, because an untrusted repository "
      "could have supplied them. If you wrote that file, move it to ",
      (home / kEnvFileName).string(), " or name it with --env-file")};
}

}  // namespace

absl::StatusOr<Invocation> ReadInvocation(Needs needs, Environment environment,
                                          const Path& env_file, bool json) {
  ResolveCertificatePaths(environment);
  if (!env_file.empty()) RETURN_IF_ERROR(AddEnvFile(env_file, environment));
  const bool home_is_set = environment.contains("AGENT_VAULT_HOME");
  std::vector<std::string> warnings;
  if (needs == Needs::kNothing) {
    // Such a command uses no home, and may run in a package's build.
    environment["AGENT_VAULT_HOME"] = "/";
  } else {
    const absl::Status read = AddHomeEnvFile(environment);
    if (needs != Needs::kHome) RETURN_IF_ERROR(read);
    if (!read.ok()) warnings.emplace_back(read.message());
  }
  std::erase_if(environment, [needs](const auto& entry) {
    return !IsNeeded(needs, entry.first);
  });
  ASSIGN_OR_RETURN(Settings settings, Settings::From(environment));
  if (needs != Needs::kNothing && env_file.empty() && warnings.empty() &&
      !environment.contains(kSettingsAreGiven) && needs != Needs::kImage) {
    warnings = WarnOfUnreadFile(needs, settings.home, home_is_set);
  }
  return Invocation{std::move(settings), std::move(environment), json,
                    std::move(warnings)};
}

}  // namespace agentvault::cli
