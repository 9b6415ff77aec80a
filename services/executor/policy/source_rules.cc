#include "services/executor/policy/source_rules.h"

#include <algorithm>

#include "absl/strings/strip.h"
#include "lib/base/text.h"
#include "lib/catalog/agents.h"
#include "lib/catalog/package_sources.h"
#include "lib/net/addresses.h"

namespace agentvault::executor {

std::vector<PolicyFile::EgressRule> RulesForSources(
    const PolicyFile& policy, const std::vector<v1::PackageSource>& sources) {
  std::vector<PolicyFile::EgressRule> rules;
  if (!policy.sources_grant_egress()) return rules;
  const auto add = [&](const std::string& text) {
    const absl::StatusOr<SourceUrl> url = SourceUrl::Parse(text);
    if (!url.ok()) return;
    PolicyFile::EgressRule& rule = rules.emplace_back();
    rule.set_profile(kFetchProfile);
    rule.set_host(url->host);
    rule.set_port(url->port);
    rule.set_plain_http(!url->tls);
    rule.add_paths(url->path);
    rule.add_paths(url->path + "/*");
  };
  for (const v1::PackageSource& source : sources) {
    const size_t first = rules.size();
    add(source.url());
    std::ranges::for_each(source.file_urls(), add);
    for (size_t i = first; i < rules.size(); ++i)
      *rules[i].mutable_addresses() = source.addresses();
  }
  return rules;
}

std::string SourceRemedy(const std::string& repo, const ProxyRequest& request,
                         const std::string& address) {
  if (request.method != "GET" && request.method != "HEAD") return "";
  absl::string_view name = repo;
  const char* command =
      absl::ConsumePrefix(&name, kAgentPinPrefix) ? "agent" : "repo";
  const auto add_with = [&](const char* flag, const std::string& value) {
    return ShellJoin(
        {"agent-vault", command, "add", std::string(name), flag, value});
  };
  if (!address.empty()) {
    return IsPrivateRange(address) ? add_with("--address", address) : "";
  }
  const std::optional<IpAddress> literal = IpAddress::Parse(std::string(
      absl::StripSuffix(absl::StripPrefix(request.origin.host, "["), "]")));
  if (literal && !literal->IsPublic() && !literal->IsPrivate()) return "";
  // Its first folder, since the next file is seldom beside this one.
  const std::string path = request.Path();
  const size_t end = path.find('/', 1);
  const absl::StatusOr<SourceUrl> url =
      SourceUrl::Parse(request.origin.Url() +
                       (end == std::string::npos ? path : path.substr(0, end)));
  if (!url.ok()) return "";
  return add_with("--source", absl::StrCat(kFilesKind, "=", url->ToString()));
}

}  // namespace agentvault::executor
