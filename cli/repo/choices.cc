#include "cli/repo/choices.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "cli/arguments.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/catalog/added_repos.h"
#include "lib/catalog/ecosystems.h"
#include "lib/catalog/package_sources.h"
#include "re2/re2.h"

namespace agentvault::cli {
namespace {

using Sources = std::vector<v1::PackageSource>;

constexpr const char* kFromFlag = "--source";

std::string PackageName(const std::string& spec) {
  return spec.substr(0, spec.find_first_of(" =<>!~"));
}

template <typename List, typename Predicate>
void EraseIf(List& list, const Predicate& matches) {
  list.erase(std::remove_if(list.begin(), list.end(), matches), list.end());
}

v1::PackageSource SourceInFlag(const std::string& text) {
  auto [kind, url] = SplitAssignment(text);
  // A manager's own spelling may name its protocol first, as in "x+https://".
  RE2::Replace(&url, R"(^[a-z]+\+(https?://))", R"(\1)");
  if (const auto parsed = SourceUrl::Parse(url); parsed.ok())
    url = parsed->ToString();
  v1::PackageSource source;
  source.set_kind(ToUtf8(kind));
  source.set_url(ToUtf8(url));
  source.set_origin(kFromFlag);
  return source;
}

// Those of the flags, and those that were given before and not again.
Sources GivenSources(const RepoChoices& choices, const ListedRepo& earlier) {
  Sources given;
  for (const v1::PackageSource& source : earlier.sources()) {
    if (source.origin() == kFromFlag || source.origin().empty())
      given.push_back(source);
  }
  for (const std::string& text : choices.sources) {
    const v1::PackageSource source = SourceInFlag(text);
    std::erase_if(given, [&source](const v1::PackageSource& other) {
      return other.kind() == source.kind() &&
             (source.kind() != kFilesKind || source.url().empty() ||
              source.url() == other.url());
    });
    if (!source.url().empty()) given.push_back(source);
  }
  return given;
}

// `wanted` is the plan's. Its URL is empty if none is known.
absl::StatusOr<v1::PackageSource> FindSource(
    const v1::PackageSource& wanted, const SourceKind& kind,
    const SourceLookup& look_up, std::vector<std::string>& warnings) {
  FoundSource found{wanted.url(), wanted.origin()};
  if (found.origin != SettingOrigin(kind)) {
    found =
        look_up(kind).value_or(FoundSource{found.url, "the sandbox's default"});
  }
  v1::PackageSource source = SourceInFlag(wanted.kind() + "=" + found.url);
  source.set_origin(found.origin);
  if (source.url().empty()) return source;
  if (absl::StatusOr<SourceUrl> url = SourceUrl::Parse(source.url());
      url.ok() && url->HasPassword()) {
    source.set_url(url->WithoutUser());
    warnings.push_back(absl::StrCat(
        "The ", source.kind(), " source has a password in ", found.origin,
        ", which is not used. If it needs one, put it in a [[secrets]] entry "
        "of policy.toml with profile = \"environment\", and pass --source '",
        source.kind(), "=https://USER:$NAME@", url->host, url->path, "'."));
  }
  if (const absl::Status valid = CheckPackageSource(source); !valid.ok()) {
    return Invalid("the ", source.kind(), " source from ", found.origin,
                   " cannot be used (", valid.message(), "); pass --source ",
                   source.kind(), "=URL");
  }
  return source;
}

void AddOnce(google::protobuf::RepeatedPtrField<std::string>& list,
             const std::string& item) {
  if (std::ranges::count(list, item) == 0) *list.Add() = item;
}

// What this host cannot see, such as the addresses that the executor's DNS
// gives, stays confirmed for as long as the URL is the same.
void KeepEarlier(const ListedRepo& earlier, bool keeps_addresses,
                 bool keeps_places, v1::PackageSource& source) {
  for (const v1::PackageSource& before : earlier.sources()) {
    if (before.kind() != source.kind() || before.url() != source.url())
      continue;
    for (const std::string& address : before.addresses()) {
      if (keeps_addresses) AddOnce(*source.mutable_addresses(), address);
    }
    for (const std::string& url : before.file_urls()) {
      if (keeps_places) AddOnce(*source.mutable_file_urls(), url);
    }
  }
}

}  // namespace

absl::Status RepoChoices::Check() const {
  for (const std::string& text : checks) {
    if (!absl::StrContains(text, '='))
      return Invalid("--check: expected NAME=COMMAND");
  }
  for (const std::string& text : sources) {
    v1::PackageSource source = SourceInFlag(text);
    if (!absl::StrContains(text, '='))
      return Invalid("--source: expected KIND=URL");
    if (source.url().empty()) source.set_url("https://none.invalid");
    RETURN_IF_ERROR(Annotate(CheckPackageSource(source), "--source"));
  }
  for (const std::string& range : addresses) {
    if (!range.empty() && !IsPrivateRange(range)) {
      return Invalid(
          "--address: expected a private or loopback address, or a range such "
          "as 10.0.0.0/8; link-local and metadata addresses are never allowed");
    }
  }
  return CheckRepoSettings(SettingsOver({}), "settings");
}

v1::RepoSettings RepoChoices::SettingsOver(v1::RepoSettings earlier) const {
  v1::RepoSettings settings = std::move(earlier);
  if (test) settings.set_test(ToUtf8(*test));
  if (setup) settings.set_setup(ToUtf8(*setup));
  for (const std::string& text : checks) {
    const std::pair<std::string, std::string> parts =
        SplitAssignment(ToUtf8(text));
    EraseIf(*settings.mutable_checks(),
            [&parts](const v1::CheckCommand& check) {
              return check.name() == parts.first;
            });
    v1::CheckCommand& check = *settings.add_checks();
    check.set_name(parts.first);
    check.set_command(parts.second);
  }
  for (const std::string& spec : packages) {
    EraseIf(*settings.mutable_packages(), [&spec](const std::string& other) {
      return spec.empty() || PackageName(other) == PackageName(spec);
    });
    if (!spec.empty()) settings.add_packages(ToUtf8(spec));
  }
  return settings;
}

absl::StatusOr<ChosenSources> ChooseSources(const RepoChoices& choices,
                                            const ListedRepo& earlier,
                                            const v1::SetupPlan& plan,
                                            const SourceLookup& look_up,
                                            const Network& network) {
  ChosenSources chosen{GivenSources(choices, earlier), {}};
  for (const v1::PackageSource& wanted : plan.sources()) {
    const auto kind = SourceKinds().find(wanted.kind());
    if (kind == SourceKinds().end() ||
        std::ranges::count(chosen.sources, wanted.kind(),
                           &v1::PackageSource::kind) > 0) {
      continue;
    }
    ASSIGN_OR_RETURN(
        const v1::PackageSource source,
        FindSource(wanted, kind->second, look_up, chosen.warnings));
    if (source.url().empty()) {
      chosen.warnings.push_back(absl::StrCat(
          "No ", wanted.kind(),
          " source is known, since no package manager here names one. If the "
          "fetch needs one, it will fail; pass --source ",
          wanted.kind(), "=URL."));
    } else {
      chosen.sources.push_back(source);
    }
  }
  const bool keeps_addresses = std::ranges::count(choices.addresses, "") == 0;
  for (v1::PackageSource& source : chosen.sources) {
    source.clear_file_urls();
    source.clear_addresses();
    const std::string name =
        absl::StrCat("The ", source.kind(), " source ", source.url());
    const auto warnings = Survey(source, network);
    RETURN_IF_ERROR(Annotate(warnings.status(), name));
    for (const std::string& warning : *warnings)
      chosen.warnings.push_back(absl::StrCat(name, ": ", warning));
    KeepEarlier(earlier, keeps_addresses, !warnings->empty(), source);
    for (const std::string& range : choices.addresses) {
      if (!range.empty()) AddOnce(*source.mutable_addresses(), range);
    }
  }
  return chosen;
}

}  // namespace agentvault::cli
