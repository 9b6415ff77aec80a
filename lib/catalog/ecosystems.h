// The ecosystems that ship, from sandbox/ecosystems/*/ecosystem.toml.
//
// Each service reads its own embedded copy, and none takes one from a task: a
// caller that could widen `manifests` could show a fetch step the source code.

#ifndef LIB_CATALOG_ECOSYSTEMS_H_
#define LIB_CATALOG_ECOSYSTEMS_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "agentvault/v1/chore.pb.h"
#include "google/protobuf/repeated_field.h"
#include "lib/catalog/ecosystem.pb.h"

namespace agentvault {

// Names the file and the line of a mistake, on which the two below would abort.
// LoadCatalog calls it, so the gateway does not start with one.
absl::Status CheckEcosystems();

// The lists of all ecosystems, joined.
const Ecosystem& AllEcosystems();

// Each ecosystem's `osv_name`.
const std::vector<std::string>& AuditedEcosystems();
// Those of them for which OSV publishes a zip.
const std::vector<std::string>& OsvEcosystems();

// Each kind of package source, by its name.
const std::map<std::string, SourceKind>& SourceKinds();

// The value of that kind's setting, or "" if it has none.
std::string SourceSetting(const v1::RepoSettings& settings,
                          const SourceKind& kind);
// Gives each such setting that is empty the URL of its kind's source.
void DefaultToSources(
    const google::protobuf::RepeatedPtrField<v1::PackageSource>& sources,
    v1::RepoSettings& settings);
// The `origin` of a source that this kind's setting names.
std::string SettingOrigin(const SourceKind& kind);

// "|a|b", to follow another alternative in a regular expression.
std::string Alternatives(
    const google::protobuf::RepeatedPtrField<std::string>& patterns);

}  // namespace agentvault

#endif  // LIB_CATALOG_ECOSYSTEMS_H_
