#include "cli/repo/survey.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/catalog/ecosystems.h"
#include "lib/catalog/package_sources.h"
#include "re2/re2.h"

namespace agentvault::cli {
namespace {

constexpr int kMaxRedirects = 5;
constexpr size_t kMaxPageBytes = size_t{4} << 20;
constexpr size_t kMaxProbedFileBytes = size_t{64} << 10;
constexpr int kMaxLinksRead = 200;
constexpr int kMaxPlaces = 8;

std::vector<std::string> Segments(const std::string& path) {
  return absl::StrSplit(path, '/', absl::SkipEmpty());
}

// What a fetch must be able to read for that file and others like it: one
// folder more than it shares with the source, unless that is named after the
// package.
std::optional<SourceUrl> PlaceOf(const std::string& file,
                                 const SourceUrl& source,
                                 const std::string& package) {
  const std::string plain = file.substr(0, file.find_first_of("?#{"));
  const size_t slash = plain.find('/', plain.find("//") + 2);
  SourceUrl place =
      SourceUrl::Parse(plain.substr(0, slash)).value_or(SourceUrl());
  if (place.host.empty()) return std::nullopt;
  const std::vector<std::string> shared =
      Segments(place.Origin() == source.Origin() ? source.path : "");
  std::string folder = slash == std::string::npos ? "" : plain.substr(slash);
  folder.resize(folder.rfind('/') + 1);
  size_t depth = 0;
  for (const std::string& segment : Segments(folder)) {
    const bool is_shared = depth < shared.size() && shared[depth] == segment;
    if (is_shared || segment != package) place.path += "/" + segment;
    if (!is_shared) break;
    ++depth;
  }
  const absl::StatusOr<SourceUrl> valid = SourceUrl::Parse(place.WithoutUser());
  return valid.ok() ? std::optional(*valid) : std::nullopt;
}

class Surveyor {
 public:
  Surveyor(v1::PackageSource& source, SourceUrl url, const Network& network)
      : source_(source), url_(std::move(url)), network_(network) {}

  absl::StatusOr<std::vector<std::string>> Run() {
    for (const IpAddress& address : network_.resolve(url_.host)) {
      if (address.IsPublic()) continue;
      if (!address.IsPrivate()) {
        return Invalid("its host has the address ", address.ToString(),
                       ", and a fetch may never reach a link-local, metadata "
                       "or reserved one");
      }
      is_private_ = true;
      is_loopback_ |= address.IsLoopback();
      AddAddress(address);
    }
    const auto kind = SourceKinds().find(source_.kind());
    if (kind == SourceKinds().end()) return warnings_;
    std::string why = "None of the pages that were read leads to a file";
    for (const SourceKind::Probe& probe : kind->second.probes()) {
      const absl::StatusOr<bool> found = Try(probe);
      if (found.value_or(false)) return warnings_;
      if (found.ok()) continue;
      why = "It could not be read from here: " +
            OneLine(found.status().message());
      break;
    }
    warnings_.push_back(absl::StrCat(why,
                                     ". If its files are not below its own "
                                     "URL, name their place with --source ",
                                     kFilesKind, "=URL."));
    return warnings_;
  }

 private:
  struct Page {
    // After redirects.
    std::string url;
    // Empty if there is no such page, or it is too long.
    std::string text = {};
  };

  // False if the source lacks the probe's package.
  absl::StatusOr<bool> Try(const SourceKind::Probe& probe) {
    std::vector<std::string> links = {url_.WithoutUser() + "/" + probe.path()};
    const std::vector<std::string> names =
        Segments(probe.suffix() + "/" + probe.path());
    package_ = names.empty() ? "" : names[0];
    for (const std::string& pattern : probe.links()) {
      ASSIGN_OR_RETURN(const Page page, Read(links[0], kMaxPageBytes));
      links = LinksOn(page, RE2(pattern));
      if (links.empty()) return false;
    }
    if (probe.links().empty()) {
      RETURN_IF_ERROR(Read(links[0], kMaxProbedFileBytes).status());
      return true;
    }
    for (std::string& link : links) {
      if (!absl::StrContains(link, '{')) link += probe.suffix();
      if (!Admit(link)) return true;
    }
    // It may redirect. An old file that is gone says nothing of the source.
    if (!absl::StrContains(links.back(), '{'))
      Read(links.back(), kMaxProbedFileBytes).IgnoreError();
    return true;
  }

  static std::vector<std::string> LinksOn(const Page& page,
                                          const RE2& pattern) {
    std::vector<std::string> links;
    re2::StringPiece rest(page.text);
    for (std::string link; std::cmp_less(links.size(), kMaxLinksRead) &&
                           RE2::FindAndConsume(&rest, pattern, &link);) {
      link = absl::StrReplaceAll(link, {{"\\/", "/"}, {"&amp;", "&"}});
      // A template's braces must stay as they are.
      links.push_back(
          absl::StrContains(link, '{') ? link : ResolveUrl(page.url, link));
    }
    return links;
  }

  absl::StatusOr<Page> Read(std::string url, size_t max_bytes) {
    for (int hop = 0; hop <= kMaxRedirects && Admit(url); ++hop) {
      HttpRequest request{.url = url,
                          .headers = {"Accept: text/html, */*;q=0.5"},
                          .timeout = std::chrono::seconds(20),
                          .max_response_bytes = max_bytes};
      absl::StatusOr<HttpResponse> response = network_.fetch(request);
      if (absl::IsOutOfRange(response.status())) return Page{url};
      RETURN_IF_ERROR(response.status());
      const int status = response->status;
      if (status / 100 == 3 && !response->Header("location").empty()) {
        url = ResolveUrl(url, response->Header("location"));
        continue;
      }
      if (status == 401 || status == 403) {
        return Precondition("it asks for a credential (HTTP ", status,
                            "), which only a fetch can send, from [[secrets]]");
      }
      if (status >= 500) return Unavailable("it answered HTTP ", status);
      return Page{url, status == 200 ? std::move(response->body) : ""};
    }
    return Page{url};
  }

  // Lets fetches read that URL and others like it, unless no source may lead
  // there.
  bool Admit(const std::string& link) {
    const std::optional<SourceUrl> place = PlaceOf(link, url_, package_);
    if (!place) return false;
    if (url_.Contains(*place) ||
        std::ranges::any_of(places_, [&](const SourceUrl& known) {
          return known.Contains(*place);
        })) {
      return true;
    }
    const std::vector<IpAddress> addresses = network_.resolve(place->host);
    const auto is_allowed = [this](const IpAddress& address) {
      return address.IsPublic() ||
             (address.IsPrivate() &&
              (address.IsLoopback() ? is_loopback_ : is_private_));
    };
    if (std::cmp_greater_equal(places_.size(), kMaxPlaces) ||
        !std::ranges::all_of(addresses, is_allowed)) {
      warnings_.push_back(absl::StrCat(
          "It leads to ", place->WithoutUser(), ", which is left out, since ",
          std::cmp_less(places_.size(), kMaxPlaces)
              ? "its address is more private than the source's own"
              : "there are too many such places",
          ". To allow it, pass --source ", kFilesKind, "=",
          place->WithoutUser(), "."));
      return false;
    }
    for (const IpAddress& address : addresses) {
      if (!address.IsPublic()) AddAddress(address);
    }
    places_.push_back(*place);
    source_.add_file_urls(place->WithoutUser());
    return true;
  }

  void AddAddress(const IpAddress& address) {
    if (std::ranges::count(source_.addresses(), address.ToString()) == 0)
      source_.add_addresses(address.ToString());
  }

  v1::PackageSource& source_;
  const SourceUrl url_;
  const Network& network_;
  bool is_private_ = false;
  bool is_loopback_ = false;
  // The one that the current probe asks for.
  std::string package_;
  std::vector<SourceUrl> places_;
  std::vector<std::string> warnings_;
};

}  // namespace

absl::StatusOr<std::vector<std::string>> Survey(v1::PackageSource& source,
                                                const Network& network) {
  ASSIGN_OR_RETURN(SourceUrl url, SourceUrl::Parse(source.url()));
  return Surveyor(source, std::move(url), network).Run();
}

}  // namespace agentvault::cli
