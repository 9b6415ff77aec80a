#include "lib/config/env_files.h"

#include <sys/stat.h>

#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "lib/base/status.h"
#include "lib/config/settings.h"
#include "re2/re2.h"

namespace agentvault {
namespace {

bool IsPathSetting(const std::string& name) {
  static const LazyRE2 kPaths = {
      "AGENT_VAULT_(HOME|CACHE|CGROUP|.*_(DIR|FILE|SOCKET))"};
  return RE2::FullMatch(name, *kPaths);
}

// Empty if none is set, or if it is relative, which Settings::From refuses.
Path HomeIn(const Environment& environment) {
  Environment places;
  for (const char* name : {"HOME", "AGENT_VAULT_HOME"}) {
    if (environment.contains(name)) places[name] = environment.at(name);
  }
  return Settings::From(places).value_or(Settings()).home;
}

absl::Status AddFileOfHome(const Path& home, Environment& environment) {
  const Path file = home / kEnvFileName;
  // A link to nothing is an error, since its settings would be lost.
  struct stat status;
  if (home.empty() || lstat(file.c_str(), &status) != 0) {
    return absl::OkStatus();
  }
  return AddEnvFile(file, environment);
}

}  // namespace

bool LooksLikeSetting(absl::string_view name) {
  return absl::StartsWithIgnoreCase(name, "AGENT_VAULT_") ||
         IsPlannerSetting(name);
}

absl::Status AddEnvFile(const Path& file, Environment& environment) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(file));
  std::error_code ignored;
  const Path folder = std::filesystem::absolute(file, ignored).parent_path();
  Environment outer = environment;
  outer["PWD"] = folder;
  const absl::StatusOr<Environment> parsed = ParseDotenv(text, outer);
  RETURN_IF_ERROR(Annotate(parsed.status(), file.string()));
  for (const auto& [name, value] : *parsed) {
    if (!LooksLikeSetting(name)) continue;
    const std::string path(absl::StripAsciiWhitespace(value));
    environment.emplace(name, IsPathSetting(name) && !path.empty()
                                  ? (folder / path).string()
                                  : value);
  }
  return absl::OkStatus();
}

absl::Status AddHomeEnvFile(Environment& environment) {
  if (environment.contains(kSettingsAreGiven)) return absl::OkStatus();
  const Path first = HomeIn(environment);
  RETURN_IF_ERROR(AddFileOfHome(first, environment));
  const Path named = HomeIn(environment);
  return named == first ? absl::OkStatus() : AddFileOfHome(named, environment);
}

void ResolveCertificatePaths(Environment& environment) {
  std::error_code error;
  const Path here = std::filesystem::current_path(error);
  if (error) return;
  Path above;
  for (const Path& part : here) {
    above /= part;
    if (Exists(above / ".git")) return;
  }
  for (const char* name : {"AGENT_VAULT_CA_FILE", "AGENT_VAULT_TLS_DIR",
                           "AGENT_VAULT_HTTP_TLS_DIR"}) {
    const auto found = environment.find(name);
    if (found == environment.end()) continue;
    const std::string path(absl::StripAsciiWhitespace(found->second));
    if (!path.empty()) found->second = here / path;
  }
}

void DropRelativeFoldersFromPath() {
  const char* path = std::getenv("PATH");
  if (path == nullptr) return;
  std::vector<std::string> folders = absl::StrSplit(path, ':');
  std::erase_if(folders, [](const std::string& folder) {
    return !folder.starts_with('/');
  });
  // An empty PATH means the working directory too.
  if (folders.empty()) folders = {"/usr/bin", "/bin"};
  setenv("PATH", absl::StrJoin(folders, ":").c_str(), /*replace=*/1);
}

}  // namespace agentvault
