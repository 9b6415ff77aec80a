#include "lib/catalog/added_repos.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/catalog/ecosystems.h"
#include "lib/catalog/package_sources.h"
#include "lib/catalog/repo_name.h"
#include "lib/crypto/crypto.h"
#include "re2/re2.h"

namespace agentvault {
namespace {

constexpr size_t kMaxSettingBytes = size_t{64} << 10;
constexpr int kMaxNamedChecks = 16;
constexpr size_t kMaxRepoNameBytes = 4096;
constexpr size_t kMaxDefinitionBytes = size_t{512} << 10;

absl::Status CheckShellSetting(const std::string& command,
                               const std::string& at) {
  if (command.size() <= kMaxSettingBytes && !absl::StrContains(command, '\0'))
    return absl::OkStatus();
  return Invalid(at, ": expected a shell command of at most ",
                 kMaxSettingBytes >> 10, " KiB, with no NUL byte");
}

// Such a setting need not be a URL that a source could have.
bool HoldsPassword(const std::string& text) {
  SourceUrl url;
  return RE2::PartialMatch(text, "//([^/]*:[^/]*)@", &url.user_info) &&
         url.HasPassword();
}

absl::Status CheckNamedChecks(const v1::RepoSettings& settings,
                              const std::string& at) {
  if (settings.checks_size() > kMaxNamedChecks)
    return Invalid(at, ".checks: at most ", kMaxNamedChecks, " are allowed");
  for (int i = 0; i < settings.checks_size(); ++i) {
    const v1::CheckCommand& check = settings.checks(i);
    const std::string here = absl::StrCat(at, ".checks[", i, "]");
    if (!RE2::FullMatch(check.name(), "[a-z0-9][a-z0-9_-]{0,62}") ||
        std::ranges::count(settings.checks(), check.name(),
                           &v1::CheckCommand::name) > 1) {
      return Invalid(here,
                     ".name: expected a unique name of up to 63 lower-case "
                     "letters, digits, '_' and '-'");
    }
    if (!check.origin().empty())
      return Invalid(here, ".origin: is not a setting");
    RETURN_IF_ERROR(CheckShellSetting(check.command(), here + ".command"));
  }
  return absl::OkStatus();
}

}  // namespace

absl::string_view CanonicalRepoName(absl::string_view repo) {
  return absl::StripSuffix(BareRepoName(repo), "/");
}

std::string RepoPinName(absl::string_view repo) {
  const std::string hash = HashId({CanonicalRepoName(repo)});
  return absl::StrCat(kRepoPinPrefix, hash.substr(hash.find(':') + 1));
}

v1::AcceptPinRequest RepoPin(const v1::AddedRepo& added) {
  v1::AcceptPinRequest pin;
  pin.set_name(RepoPinName(added.repo()));
  pin.set_definition(ToStoredJson(added));
  pin.set_hash(HashId({pin.definition()}));
  return pin;
}

absl::Status CheckRepoSettings(const v1::RepoSettings& settings,
                               const std::string& at) {
  if (!settings.declined().empty() || !settings.not_fetched().empty() ||
      !settings.rejected_together().empty()) {
    return Invalid(at,
                   ": declined, rejected_together and not_fetched are not "
                   "settings; see bump.ignore");
  }
  if (!settings.sources().empty()) {
    return Invalid(at,
                   ".sources: is not a setting; an admin confirms them with "
                   "`agent-vault repo add --source KIND=URL`");
  }
  for (const auto& [name, kind] : SourceKinds()) {
    if (HoldsPassword(SourceSetting(settings, kind))) {
      return Annotate(PasswordInUrlError(),
                      absl::StrCat(at, ".", kind.setting()));
    }
  }
  RETURN_IF_ERROR(CheckShellSetting(settings.setup(), at + ".setup"));
  RETURN_IF_ERROR(CheckShellSetting(settings.test(), at + ".test"));
  RETURN_IF_ERROR(CheckNamedChecks(settings, at));
  return CheckCondaPackages(settings.packages(), at + ".packages");
}

absl::Status CheckAddedRepo(const v1::AddedRepo& added) {
  static const LazyRE2 kRepo = {R"((?s)(/|https?://[^/@]+/).*)"};
  if (added.repo().size() > kMaxRepoNameBytes ||
      !RE2::FullMatch(added.repo(), *kRepo)) {
    return Invalid(
        "repo: expected an absolute path, or an http(s) URL with no user or "
        "password");
  }
  RETURN_IF_ERROR(CheckPackageSources(added.sources()));
  RETURN_IF_ERROR(CheckRepoSettings(added.settings(), "settings"));
  if (added.ByteSizeLong() > kMaxDefinitionBytes) {
    return Invalid("settings: they exceed the limit of ",
                   kMaxDefinitionBytes >> 10, " KiB in all");
  }
  return absl::OkStatus();
}

}  // namespace agentvault
