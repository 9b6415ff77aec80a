#include "cli/invocation.h"

#include <unistd.h>

#include <filesystem>
#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "lib/base/files.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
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

Exit Invocation::Show(const Json& value, absl::string_view text,
                      int code) const {
  RETURN_IF_ERROR(WriteAll(STDOUT_FILENO,
                           json ? DumpJson(value, 2) + "\n" : Printable(text)));
  return code;
}

absl::Status Invocation::CheckCanAsk(absl::string_view flags) const {
  if (!json && isatty(STDIN_FILENO) == 1) return absl::OkStatus();
  return Invalid(
      "nothing was done, because this command asks for confirmation only at a "
      "terminal",
      json ? " and without --json" : "", "; pass ", flags);
}

void Say(absl::string_view line) {
  WriteAll(STDERR_FILENO, Printable(line) + "\n").IgnoreError();
}

bool Confirm(absl::string_view question) {
  if (isatty(STDIN_FILENO) != 1) return false;
  std::cerr << question << " [y/N] ";
  std::string answer;
  std::getline(std::cin, answer);
  absl::StripAsciiWhitespace(&answer);
  return absl::EqualsIgnoreCase(answer, "y") ||
         absl::EqualsIgnoreCase(answer, "yes");
}

int ReportError(const absl::Status& error, bool json) {
  Say(absl::StrCat("agent-vault: ", error.message()));
  if (json) {
    const Json body = {{"error", std::string(error.message())},
                       {"code", absl::AsciiStrToLower(
                                    absl::StatusCodeToString(error.code()))}};
    WriteAll(STDOUT_FILENO, DumpJson(body, 2) + "\n").IgnoreError();
  }
  if (IsTransient(error)) return kExitUnreachable;
  return absl::IsDataLoss(error) ? kExitNegative : kExitBadInput;
}

}  // namespace agentvault::cli
