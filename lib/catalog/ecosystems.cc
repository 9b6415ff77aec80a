#include "lib/catalog/ecosystems.h"

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "lib/base/embedded.h"
#include "lib/base/files.h"
#include "lib/base/status.h"
#include "lib/config/toml.h"

namespace agentvault {
namespace {

struct Ecosystems {
  Ecosystem all;
  std::vector<std::string> osv_names;
  std::vector<std::string> osv_zips;
  std::map<std::string, SourceKind> source_kinds;
};

// Null if it has none.
const google::protobuf::FieldDescriptor* SettingOf(const SourceKind& kind) {
  return v1::RepoSettings::descriptor()->FindFieldByName(kind.setting());
}

absl::Status CheckEcosystem(const Ecosystem& one) {
  if (one.osv_name().empty() && !one.has_source())
    return Invalid("osv_name: is required");
  if (!one.source().setting().empty() && SettingOf(one.source()) == nullptr)
    return Invalid("source.setting: is not a field of RepoSettings");
  return absl::OkStatus();
}

absl::StatusOr<Ecosystems> ReadEcosystems() {
  Ecosystems ecosystems;
  for (const auto& [name, text] : EmbeddedFiles()) {
    if (!name.ends_with("/ecosystem.toml")) continue;
    Ecosystem one;
    RETURN_IF_ERROR(
        MergeToml(text, name, one, [&one] { return CheckEcosystem(one); }));
    if (!one.osv_name().empty()) {
      ecosystems.osv_names.push_back(one.osv_name());
      if (!one.osv_lacks_zip()) ecosystems.osv_zips.push_back(one.osv_name());
    }
    if (one.has_source()) {
      ecosystems.source_kinds[Path(name).parent_path().filename()] =
          one.source();
      one.clear_source();
    }
    ecosystems.all.MergeFrom(one);
  }
  return ecosystems;
}

const absl::StatusOr<Ecosystems>& ShippedEcosystems() {
  static const absl::StatusOr<Ecosystems> kShipped = ReadEcosystems();
  return kShipped;
}

}  // namespace

absl::Status CheckEcosystems() { return ShippedEcosystems().status(); }

const Ecosystem& AllEcosystems() { return ShippedEcosystems().value().all; }

const std::vector<std::string>& AuditedEcosystems() {
  return ShippedEcosystems().value().osv_names;
}

const std::vector<std::string>& OsvEcosystems() {
  return ShippedEcosystems().value().osv_zips;
}

const std::map<std::string, SourceKind>& SourceKinds() {
  return ShippedEcosystems().value().source_kinds;
}

std::string SourceSetting(const v1::RepoSettings& settings,
                          const SourceKind& kind) {
  const auto* field = SettingOf(kind);
  if (field == nullptr) return "";
  return v1::RepoSettings::GetReflection()->GetString(settings, field);
}

void DefaultToSources(
    const google::protobuf::RepeatedPtrField<v1::PackageSource>& sources,
    v1::RepoSettings& settings) {
  for (const v1::PackageSource& source : sources) {
    const auto kind = SourceKinds().find(source.kind());
    if (kind == SourceKinds().end() || kind->second.setting().empty() ||
        !SourceSetting(settings, kind->second).empty()) {
      continue;
    }
    v1::RepoSettings::GetReflection()->SetString(
        &settings, SettingOf(kind->second), source.url());
  }
}

std::string SettingOrigin(const SourceKind& kind) {
  return "the setting " + kind.setting();
}

std::string Alternatives(
    const google::protobuf::RepeatedPtrField<std::string>& patterns) {
  std::string joined;
  for (const std::string& pattern : patterns)
    absl::StrAppend(&joined, "|", pattern);
  return joined;
}

}  // namespace agentvault
