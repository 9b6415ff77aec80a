#include "services/gateway/repo/location.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/catalog/ecosystems.h"
#include "lib/catalog/repo_name.h"
#include "re2/re2.h"
#include "services/gateway/config/config.h"

namespace agentvault::gateway {
namespace {

// The entry whose pattern is longest, or null.
const ConfigFile::Repo* EntryFor(const ConfigFile& config,
                                 const std::string& repo) {
  const ConfigFile::Repo* best = nullptr;
  for (const ConfigFile::Repo& entry : config.repos()) {
    if (IsRepo(entry.url(), repo) &&
        (best == nullptr || entry.url().size() > best->url().size()))
      best = &entry;
  }
  return best;
}

absl::Status AddSettings(const ConfigFile& config, const FindAdded& find_added,
                         Location& location) {
  ASSIGN_OR_RETURN(const std::optional<v1::AddedRepo> added,
                   find_added(location.repo));
  location.is_added = added.has_value();
  location.settings = config.defaults();
  if (added) {
    RETURN_IF_ERROR(
        MergeJson(ToCompactJson(added->settings()), location.settings));
  }
  if (const ConfigFile::Repo* entry = EntryFor(config, location.repo)) {
    RETURN_IF_ERROR(
        MergeJson(ToCompactJson(entry->settings()), location.settings));
  }
  if (added) DefaultToSources(added->sources(), location.settings);
  return absl::OkStatus();
}

absl::StatusOr<Location> FindLocal(const ConfigFile& config,
                                   absl::string_view path, bool any_local,
                                   const FindAdded& find_added) {
  // A link must not lead out of a listed folder.
  const auto resolve = [](const std::string& text) {
    std::error_code ignored;
    return std::string(absl::StripSuffix(
        std::filesystem::weakly_canonical(text, ignored).string(), "/"));
  };
  Location location;
  location.remote.url = location.repo = resolve(std::string(path));
  if (location.repo.empty())
    return Invalid("repo: '", OneLine(path), "' cannot be read");
  RETURN_IF_ERROR(AddSettings(config, find_added, location));
  if (any_local || location.is_added ||
      EntryFor(config, location.repo) != nullptr ||
      std::ranges::any_of(
          config.local_folders(), [&](const std::string& folder) {
            const std::string resolved = resolve(folder);
            return (!resolved.empty() || folder == "/") &&
                   (location.repo + "/").starts_with(resolved + "/");
          })) {
    return location;
  }
  return absl::PermissionDeniedError(
      "repo: only an admin may name a local repository that is not under "
      "local_folders in gateway.toml, and was not added with `agent-vault repo "
      "add`");
}

std::string ApiOf(const ConfigFile::Host& host) {
  if (!host.api().empty()) return host.api();
  if (host.forge() == v1::FORGE_GITLAB) return host.url() + "/api/v4";
  if (host.forge() == v1::FORGE_GITEA) return host.url() + "/api/v1";
  return host.url() == "https://github.com" ? "https://api.github.com"
                                            : host.url() + "/api/v3";
}

absl::StatusOr<Location> OnHost(const ConfigFile::Host& host,
                                const std::string& url) {
  static const LazyRE2 kPull = {
      R"(([^/]+/[^/]+)/pulls?/([1-9]\d{0,9})(?:/.*|\.diff|\.patch)?)"};
  static const LazyRE2 kMerge = {
      R"((.+)/-/merge_requests/([1-9]\d{0,9})(?:/.*|\.diff|\.patch)?)"};
  std::string path = url.substr(host.url().size() + 1);
  Location location;
  location.forge = host.forge();
  location.remote = {url, host.user(), "", host.ca_file()};
  std::string project;
  if (RE2::FullMatch(path, host.forge() == v1::FORGE_GITLAB ? *kMerge : *kPull,
                     &project, &location.pull_request)) {
    if (host.forge() == v1::FORGE_UNSPECIFIED) {
      return Invalid(
          "repo: to name a pull request, set its host's `forge` in "
          "gateway.toml");
    }
    path = project;
  }
  location.project = std::string(BareRepoName(path));
  location.repo = location.remote.url;
  if (location.remote.user.empty()) {
    location.remote.user =
        host.forge() == v1::FORGE_GITLAB ? "oauth2" : "x-access-token";
  }
  if (host.forge() == v1::FORGE_UNSPECIFIED) return location;
  if (host.forge() != v1::FORGE_GITLAB &&
      std::ranges::count(location.project, '/') != 1) {
    return Invalid("repo: expected ", host.url(),
                   "/OWNER/NAME, or the URL of a pull request");
  }
  location.repo = host.url() + "/" + location.project;
  location.remote.url = location.repo + ".git";
  location.api = ApiOf(host);
  return location;
}

bool IsListed(const ConfigFile& config, const ConfigFile::Host& host,
              const Location& location) {
  return EntryFor(config, location.repo) != nullptr ||
         std::ranges::any_of(host.repos(), [&](const std::string& pattern) {
           return IsRepo(pattern, location.project);
         });
}

// The first entry that lists the repository, or else the first for its host.
// Null if there is none.
const ConfigFile::Host* HostFor(const ConfigFile& config,
                                const std::string& url) {
  const ConfigFile::Host* first = nullptr;
  for (const ConfigFile::Host& host : config.hosts()) {
    if (!url.starts_with(host.url() + "/")) continue;
    const absl::StatusOr<Location> location = OnHost(host, url);
    if (!location.ok() || IsListed(config, host, *location)) return &host;
    if (first == nullptr) first = &host;
  }
  return first;
}

absl::Status AddToken(const std::string& file, Location& location) {
  if (file.empty()) return absl::OkStatus();
  if (!IsSafeForTokens(location.remote.url) || !IsSafeForTokens(location.api)) {
    return Invalid("repo: a token is sent only over https, or to this host");
  }
  ASSIGN_OR_RETURN(location.remote.token, ReadSecret(file));
  return absl::OkStatus();
}

absl::StatusOr<Location> FindRemote(const ConfigFile& config,
                                    const std::string& named,
                                    const FindAdded& find_added) {
  // No segment is only dots, and nothing is escaped, so a path has one
  // spelling.
  static const LazyRE2 kUrl = {
      R"(((?i:https?)://(?:\[[\w:]+\]|[\w.-]+)(?::\d+)?)((?:/\.?[\w~+-][\w.~+-]*)+)/?(?:[?#].*)?)"};
  std::string origin;
  std::string path;
  if (!RE2::FullMatch(named, *kUrl, &origin, &path)) {
    // It is not repeated, since it may hold a password.
    return Invalid(
        "repo: expected an absolute path, or an http(s) URL with no user or "
        "password; SSH is not supported");
  }
  absl::AsciiStrToLower(&origin);
  const std::string url = origin + path;
  ConfigFile::Host anonymous;
  anonymous.set_url(origin);
  const ConfigFile::Host* host = HostFor(config, url);
  if (host == nullptr) host = &anonymous;
  absl::StatusOr<Location> location = OnHost(*host, url);
  if (location.ok()) {
    RETURN_IF_ERROR(AddSettings(config, find_added, *location));
  } else {
    ASSIGN_OR_RETURN(const auto added, find_added(url));
    if (added || host != &anonymous) return location;
  }
  if (!location.ok() ||
      (!location->is_added &&
       (host == &anonymous || !IsListed(config, *host, *location)))) {
    return absl::PermissionDeniedError(absl::StrCat(
        "repo: gateway.toml does not list ", url,
        "; add it to `repos` in a [[hosts]] entry with url = \"", origin,
        "\", or have an admin run `agent-vault repo add`"));
  }
  const ConfigFile::Repo* entry = EntryFor(config, location->repo);
  RETURN_IF_ERROR(AddToken(entry == nullptr || entry->token_file().empty()
                               ? host->token_file()
                               : entry->token_file(),
                           *location));
  return location;
}

}  // namespace

absl::StatusOr<Location> Location::Find(const ConfigFile& config,
                                        const std::string& named,
                                        bool any_local,
                                        const FindAdded& find_added) {
  if (named.size() > 4096 || absl::StrContains(named, '\0') || !IsUtf8(named)) {
    return Invalid("repo: expected at most 4,096 bytes of UTF-8");
  }
  const absl::string_view path = absl::StripPrefix(named, "file://");
  return absl::StartsWith(path, "/")
             ? FindLocal(config, path, any_local, find_added)
             : FindRemote(config, named, find_added);
}

}  // namespace agentvault::gateway
