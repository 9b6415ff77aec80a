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
    if (!name.ends_with("/ecosystem.toml")) continue;
    Ecosystem one;
    RETURN_IF_ERROR(MergeToml(text, name, one, [&one] {
      return one.osv_name().empty() ? Invalid("osv_name: is required")
                                    : absl::OkStatus();
    }));
    ecosystems.osv_names.push_back(one.osv_name());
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

const std::vector<std::string>& OsvEcosystems() {
  return ShippedEcosystems().value().osv_names;
}

std::string Alternatives(
    const google::protobuf::RepeatedPtrField<std::string>& patterns) {
  std::string joined;
  for (const std::string& pattern : patterns)
    absl::StrAppend(&joined, "|", pattern);
  return joined;
}

}  // namespace agentvault
