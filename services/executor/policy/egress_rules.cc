#include "services/executor/policy/egress_rules.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "lib/base/json.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/net/addresses.h"
#include "re2/re2.h"
#include "services/executor/policy/source_rules.h"

namespace agentvault::executor {
namespace {

// What a rule and a secret have in common: a host, a port, methods and paths.
template <typename Scope>
absl::Status CheckScope(const Scope& scope, const std::string& at) {
  if (!IsName(scope.profile())) {
    return Invalid(at, ".profile: expected a lower-case name");
  }
  const absl::string_view host = absl::StripPrefix(scope.host(), "*.");
  if (Origin::Parse(host, true).value_or(Origin()).host != host ||
      host.empty()) {
    return Invalid(at,
                   ".host: expected a name in lower case, such as example.org "
                   "or *.example.org, with no scheme or port");
  }
  if (scope.has_port() && (scope.port() < 1 || scope.port() > 65535)) {
    return Invalid(at, ".port: must be from 1 to 65535");
  }
  for (int i = 0; i < scope.methods_size(); ++i) {
    if (!RE2::FullMatch(
            scope.methods(i),
            "read|git-fetch|GET|HEAD|OPTIONS|POST|PUT|PATCH|DELETE")) {
      return Invalid(at, ".methods[", i,
                     "]: expected read, git-fetch, GET, HEAD, OPTIONS, POST, "
                     "PUT, PATCH or DELETE");
    }
  }
  if (scope.paths().empty()) {
    return Invalid(at, R"(.paths: is required; ["/*"] allows all)");
  }
  for (int i = 0; i < scope.paths_size(); ++i) {
    if (!CheckTarget(scope.paths(i)).ok() ||
        absl::StrContains(scope.paths(i), '?')) {
      return Invalid(at, ".paths[", i,
                     "]: expected a path that starts with /, with no query");
    }
  }
  return absl::OkStatus();
}

absl::Status CheckRule(const PolicyFile::EgressRule& rule,
                       const std::string& at) {
  RETURN_IF_ERROR(CheckScope(rule, at));
  for (int i = 0; i < rule.addresses_size(); ++i) {
    if (!IsAddressRange(rule.addresses(i))) {
      return Invalid(at, ".addresses[", i,
                     "]: expected an address, or a range such as 10.0.0.0/8");
    }
  }
  if (rule.ca_file().empty()) return absl::OkStatus();
  if (!rule.ca_file().starts_with('/')) {
    return Invalid(at, ".ca_file: expected an absolute path");
  }
  return absl::OkStatus();
}

absl::Status CheckSecret(const PolicyFile& policy, int index) {
  const PolicyFile::Secret& secret = policy.secrets(index);
  const std::string at = absl::StrCat("secrets[", index, "]");
  RETURN_IF_ERROR(CheckScope(secret, at));
  if (!RE2::FullMatch(secret.name(), "[A-Z][A-Z0-9_]{0,63}") ||
      std::ranges::count(policy.secrets(), secret.name(),
                         &PolicyFile::Secret::name) > 1) {
    return Invalid(
        at, ".name: expected a unique upper-case name, such as INDEX_TOKEN");
  }
  if (secret.host().starts_with('*')) {
    return Invalid(
        at, ".host: a secret must be bound to one host, with no wildcard");
  }
  if (!secret.file().starts_with('/')) {
    return Invalid(
        at,
        ".file: expected the absolute path of a file that holds the secret");
  }
  if (!RE2::FullMatch(secret.header(), "[A-Za-z0-9-]{0,64}")) {
    return Invalid(at, ".header: expected a header's name");
  }
  if (secret.profile() != kFetchProfile &&
      std::ranges::count(policy.egress(), secret.profile(),
                         &PolicyFile::EgressRule::profile) == 0) {
    return Invalid(at, ".profile: no egress rule has this profile");
  }
  return absl::OkStatus();
}

bool HasMethod(const ProxyRequest& request, const std::string& method) {
  if (method == "read") {
    return (request.method == "GET" || request.method == "HEAD") &&
           request.body.empty() &&
           !absl::StrContains(request.target, "service=git-receive-pack");
  }
  // Git fetches with a POST, which only a Git server is sure to take as a read.
  if (method == "git-fetch") {
    return request.method == "POST" &&
           request.target.ends_with("/git-upload-pack") &&
           request.target == request.Path() &&
           request.Header("content-type") ==
               "application/x-git-upload-pack-request";
  }
  return request.method == method;
}

template <typename Scope>
bool Covers(const Scope& scope, bool tls, const ProxyRequest& request) {
  const Origin& origin = request.origin;
  const uint32_t usual_port = tls ? 443 : 80;
  const auto has_method = std::bind_front(HasMethod, std::cref(request));
  return origin.tls == tls &&
         origin.port == (scope.has_port() ? scope.port() : usual_port) &&
         MatchesPattern(scope.host(), origin.host) &&
         (scope.methods().empty()
              ? has_method("read")
              : std::ranges::any_of(scope.methods(), has_method)) &&
         std::ranges::any_of(scope.paths(), [path = request.Path()](
                                                const std::string& pattern) {
           return MatchesPattern(pattern, path);
         });
}

std::string Members(const Origin& origin, const std::string& profile) {
  return absl::StrCat("profile = \"", profile, "\", host = \"", origin.host,
                      "\", port = ", origin.port,
                      origin.tls ? "" : ", plain_http = true");
}

}  // namespace

absl::Status CheckEgressSettings(const PolicyFile& policy) {
  for (int i = 0; i < policy.egress_size(); ++i) {
    RETURN_IF_ERROR(
        CheckRule(policy.egress(i), absl::StrCat("egress[", i, "]")));
  }
  for (int i = 0; i < policy.secrets_size(); ++i) {
    RETURN_IF_ERROR(CheckSecret(policy, i));
  }
  return absl::OkStatus();
}

const PolicyFile::EgressRule* FindRule(const PolicyFile& policy,
                                       const std::vector<std::string>& profiles,
                                       const ProxyRequest& request) {
  for (const PolicyFile::EgressRule& rule : policy.egress()) {
    if (std::ranges::count(profiles, rule.profile()) > 0 &&
        Allows(rule, request))
      return &rule;
  }
  return nullptr;
}

bool Allows(const PolicyFile::EgressRule& rule, const ProxyRequest& request) {
  return Covers(rule, !rule.plain_http(), request);
}

bool AllowsAddress(const PolicyFile::EgressRule& rule,
                   const IpAddress& address) {
  // A range that an admin confirmed may have a metadata address within it.
  if (rule.profile() == kFetchProfile && !address.IsPrivate())
    return address.IsPublic();
  return address.IsPublic() ||
         std::ranges::any_of(rule.addresses(), [&](const std::string& range) {
           return address.IsIn(range);
         });
}

bool IsBoundTo(const PolicyFile::Secret& secret, const ProxyRequest& request) {
  return Covers(secret, /*tls=*/true, request);
}

std::string NarrowestRule(const ProxyRequest& request,
                          const std::string& profile,
                          const std::string& address) {
  // A step must not choose how wide the rule is that an operator may paste.
  if (absl::StrContains(request.Path(), '*')) return "";
  return absl::StrCat(
      "{ ", Members(request.origin, profile), ", methods = [",
      DumpJson(request.method), "], paths = [", DumpJson(request.Path()), "]",
      address.empty() ? "" : ", addresses = [\"" + address + "\"]", " }");
}

std::string NarrowestRule(const Origin& origin) {
  return absl::StrCat("{ ", Members(origin, "NAME"),
                      R"(, methods = ["read"], paths = ["/*"] })");
}

}  // namespace agentvault::executor
