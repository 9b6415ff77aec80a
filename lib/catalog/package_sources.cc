#include "lib/catalog/package_sources.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/catalog/ecosystems.h"
#include "lib/net/addresses.h"
#include "re2/re2.h"

namespace agentvault {
namespace {

constexpr size_t kMaxSourceUrlBytes = 2048;
constexpr int kMaxFileUrls = 16;
constexpr int kMaxSourceAddresses = 64;
constexpr size_t kMaxOriginBytes = 200;

absl::Status CheckSourceUrl(const std::string& text,
                            const std::string& token_pattern) {
  ASSIGN_OR_RETURN(const SourceUrl url, SourceUrl::Parse(text));
  if (!url.HasPassword() &&
      (token_pattern.empty() || !RE2::PartialMatch(text, token_pattern))) {
    return absl::OkStatus();
  }
  return PasswordInUrlError();
}

}  // namespace

absl::Status PasswordInUrlError() {
  return Invalid(
      "it holds a password or a token, which would be recorded. Put that in a "
      "[[secrets]] entry of policy.toml, with profile = \"environment\" for an "
      "added repository, and "
      "write the secret's name in its place, as in "
      "'https://USER:$NAME@HOST/PATH'");
}

absl::StatusOr<SourceUrl> SourceUrl::Parse(absl::string_view text) {
  static const LazyRE2 kForm = {
      R"((?i)http(s?)://(?:([^/\s]*)@)?)"
      R"((\[[0-9a-f:.]{2,45}\]|[\w-]+(?:\.[\w-]+)*)\.?(?::(\d{1,5}))?)"
      R"((/[\w.~%+@:,=!/-]*)?)"};
  static const LazyRE2 kUnclearPath = {
      R"((?i)/(\.|%2e){1,2}(/|$)|%(2f|5c|25|[01]))"};
  SourceUrl url;
  std::string secure;
  std::string port;
  if (text.size() > kMaxSourceUrlBytes ||
      !RE2::FullMatch(std::string(text), *kForm, &secure, &url.user_info,
                      &url.host, &port, &url.path) ||
      RE2::PartialMatch(url.path, *kUnclearPath)) {
    return Invalid("expected an http(s) URL of at most ", kMaxSourceUrlBytes,
                   " bytes, with no query, wildcard or dot segment");
  }
  url.tls = !secure.empty();
  url.port = url.tls ? 443 : 80;
  if (!port.empty() && (!absl::SimpleAtoi(port, &url.port) || url.port < 1 ||
                        url.port > 65535)) {
    return Invalid("its port must be from 1 to 65535");
  }
  absl::AsciiStrToLower(&url.host);
  while (url.path.ends_with('/')) url.path.pop_back();
  return url;
}

bool SourceUrl::HasPassword() const {
  // A user's name alone may be a token.
  static const LazyRE2 kOnlyPlaceholders = {
      R"(|([\w.%+$@-]*:)?\$([A-Z][A-Z0-9_]*|\{[A-Z][A-Z0-9_]*\}):?)"};
  return !RE2::FullMatch(user_info, *kOnlyPlaceholders);
}

bool SourceUrl::Contains(const SourceUrl& other) const {
  return (other.WithoutUser() + "/").starts_with(WithoutUser() + "/");
}

std::string SourceUrl::Origin() const {
  return absl::StrCat(tls ? "https://" : "http://", host,
                      port == (tls ? 443 : 80) ? "" : absl::StrCat(":", port));
}

std::string SourceUrl::ToString() const {
  std::string text = WithoutUser();
  if (!user_info.empty()) text.insert(text.find("//") + 2, user_info + "@");
  return text;
}

absl::Status CheckPackageSource(const v1::PackageSource& source) {
  const auto kind = SourceKinds().find(source.kind());
  if (kind == SourceKinds().end() && source.kind() != kFilesKind) {
    std::string kinds;
    for (const auto& [name, ignored] : SourceKinds())
      absl::StrAppend(&kinds, name, ", ");
    return Invalid("kind: expected ", kinds, "or ", kFilesKind);
  }
  const std::string token_pattern =
      kind == SourceKinds().end() ? "" : kind->second.token_pattern();
  RETURN_IF_ERROR(Annotate(CheckSourceUrl(source.url(), token_pattern), "url"));
  if (source.file_urls_size() > kMaxFileUrls)
    return Invalid("file_urls: at most ", kMaxFileUrls, " are allowed");
  for (const std::string& url : source.file_urls())
    RETURN_IF_ERROR(Annotate(CheckSourceUrl(url, token_pattern), "file_urls"));
  if (source.origin().size() > kMaxOriginBytes)
    return Invalid("origin: is longer than ", kMaxOriginBytes, " bytes");
  if (source.addresses_size() > kMaxSourceAddresses)
    return Invalid("addresses: at most ", kMaxSourceAddresses, " are allowed");
  for (const std::string& range : source.addresses()) {
    if (!IsPrivateRange(range)) {
      return Invalid("addresses: '", OneLine(range, 60),
                     "' is not a private or loopback address, or a range of "
                     "them; link-local and metadata addresses are never "
                     "allowed");
    }
  }
  return absl::OkStatus();
}

absl::Status CheckPackageSources(
    const google::protobuf::RepeatedPtrField<v1::PackageSource>& sources) {
  constexpr int kMaxSources = 32;
  if (sources.size() > kMaxSources)
    return Invalid("sources: at most ", kMaxSources, " are allowed");
  for (int i = 0; i < sources.size(); ++i) {
    const v1::PackageSource& source = sources[i];
    if (const absl::Status valid = CheckPackageSource(source); !valid.ok())
      return Invalid("sources[", i, "].", valid.message());
    if (source.kind() != kFilesKind &&
        std::ranges::count(sources, source.kind(), &v1::PackageSource::kind) >
            1) {
      return Invalid("sources[", i, "].kind: each kind may have one source");
    }
  }
  return absl::OkStatus();
}

absl::Status CheckCondaPackages(
    const google::protobuf::RepeatedPtrField<std::string>& packages,
    const std::string& at) {
  constexpr int kMaxPackages = 64;
  constexpr size_t kMaxPackageBytes = 200;
  // It can be no option, and can name no other channel or a file.
  static const LazyRE2 kSpec = {R"(\w[\w.+-]*([ =<>!~][\w.*+,|=<>!~ -]*)?)"};
  if (packages.size() > kMaxPackages)
    return Invalid(at, ": at most ", kMaxPackages, " are allowed");
  for (int i = 0; i < packages.size(); ++i) {
    const std::string& spec = packages[i];
    if (spec.size() > kMaxPackageBytes || !RE2::FullMatch(spec, *kSpec)) {
      return Invalid(
          at, "[", i,
          "]: expected a package's name and perhaps a version, such "
          "as \"postgresql=17\", with no channel or URL, in at most ",
          kMaxPackageBytes, " bytes");
    }
  }
  return absl::OkStatus();
}

}  // namespace agentvault
