#include "lib/record/fault.h"

#include <utility>

#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "lib/base/proto_json.h"
#include "lib/base/text.h"

namespace agentvault {
namespace {

constexpr absl::string_view kPayload = "agentvault.v1.Fault";

absl::Status Attach(const v1::Fault& fault, absl::Status status) {
  // Not a temporary: Clang names that constructor otherwise than Debian's
  // Abseil does.
  const std::string bytes = fault.SerializeAsString();
  status.SetPayload(kPayload, absl::Cord(bytes));
  return status;
}

}  // namespace

absl::Status WithKind(v1::Fault::Kind kind, absl::Status status) {
  v1::Fault fault;
  fault.set_kind(kind);
  return Attach(fault, std::move(status));
}

absl::Status FaultIn(const Record& record, v1::Fault::Kind kind,
                     absl::string_view reason) {
  v1::Fault fault;
  fault.set_kind(kind);
  fault.set_position(record.position);
  fault.set_commit(record.id);
  return Attach(fault, absl::DataLossError(reason));
}

absl::Status FaultAt(std::optional<uint64_t> position, v1::Fault::Kind kind,
                     absl::string_view reason) {
  v1::Fault fault;
  fault.set_kind(kind);
  if (position) fault.set_position(*position);
  return Attach(fault, absl::DataLossError(reason));
}

v1::Fault FaultOf(const absl::Status& status, v1::Fault::Kind otherwise) {
  v1::Fault fault;
  const auto payload = status.GetPayload(kPayload);
  if (!payload || !fault.ParseFromString(std::string(*payload))) {
    fault.set_kind(otherwise);
  }
  fault.set_reason(OneLine(status.message(), 1000));
  return fault;
}

std::string DescribeFault(const v1::Fault& fault) {
  std::string text = NameOf(fault.kind());
  if (fault.has_position()) {
    absl::StrAppend(&text, " at position ", fault.position());
  }
  return absl::StrCat(text, ": ", fault.reason());
}

}  // namespace agentvault
