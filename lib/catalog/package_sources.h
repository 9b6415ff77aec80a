// The places that a repository's fetches may read, as pure functions.

#ifndef LIB_CATALOG_PACKAGE_SOURCES_H_
#define LIB_CATALOG_PACKAGE_SOURCES_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "agentvault/v1/checks.pb.h"

namespace agentvault {

// The kind of a source that is only a further place to read files from.
inline constexpr const char* kFilesKind = "files";

// A folder on an HTTP server.
struct SourceUrl {
  // InvalidArgument for a query, a wildcard or a dot segment. No error repeats
  // `text`, which may hold a password.
  static absl::StatusOr<SourceUrl> Parse(absl::string_view text);

  // True unless `user_info` is empty, or has a secret's $NAME for a password.
  bool HasPassword() const;
  // True if `other` is this folder, or is below it.
  bool Contains(const SourceUrl& other) const;

  // With the port only if it is not the scheme's own.
  std::string Origin() const;
  std::string WithoutUser() const { return Origin() + path; }
  std::string ToString() const;

  bool tls = false;
  // What came before "@".
  std::string user_info;
  // In lower case. An IPv6 address keeps its brackets.
  std::string host;
  uint32_t port = 0;
  // With no final slash.
  std::string path;
};

// InvalidArgument, with the way to use a secret instead.
absl::Status PasswordInUrlError();

// InvalidArgument, starting with the field at fault, such as "url: ". It never
// repeats a URL.
absl::Status CheckPackageSource(const v1::PackageSource& source);
// The same for all of a pin's, starting with "sources".
absl::Status CheckPackageSources(
    const google::protobuf::RepeatedPtrField<v1::PackageSource>& sources);

// InvalidArgument, starting with `at`, for one that could lead past its source.
absl::Status CheckCondaPackages(
    const google::protobuf::RepeatedPtrField<std::string>& packages,
    const std::string& at);

}  // namespace agentvault

#endif  // LIB_CATALOG_PACKAGE_SOURCES_H_
