#include "lib/catalog/ecosystems.h"

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "lib/base/embedded.h"
#include "lib/base/status.h"
#include "lib/config/toml.h"

namespace agentvault {
namespace {

struct Ecosystems {
  Ecosystem all;
  std::vector<std::string> osv_names;
};

absl::StatusOr<Ecosystems> ReadEcosystems() {
  Ecosystems ecosystems;
  for (const auto& [name, text] : EmbeddedFiles()) {
    if (!name.starts_with("ecosystems/")) continue;
    Ecosystem one;
    RETURN_IF_ERROR(MergeToml(text, name, one, absl::OkStatus));
    if (!one.osv_name().empty()) ecosystems.osv_names.push_back(one.osv_name());
    ecosystems.all.MergeFrom(one);
  }
  return ecosystems;
}

const Ecosystems& ShippedEcosystems() {
  // A mistake in a shipped file ends the first test that needs one, with its
  // name and line.
  static const Ecosystems kShipped = ReadEcosystems().value();
  return kShipped;
}

}  // namespace

const Ecosystem& AllEcosystems() { return ShippedEcosystems().all; }

const std::vector<std::string>& OsvEcosystems() {
  return ShippedEcosystems().osv_names;
}

std::string Alternatives(
    const google::protobuf::RepeatedPtrField<std::string>& patterns) {
  std::string joined;
  for (const std::string& pattern : patterns)
    absl::StrAppend(&joined, "|", pattern);
  return joined;
}

}  // namespace agentvault
