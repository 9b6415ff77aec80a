// A fault in the record travels as a status that carries a v1::Fault.

#ifndef LIB_RECORD_FAULT_H_
#define LIB_RECORD_FAULT_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "agentvault/v1/audit.pb.h"
#include "lib/record/commit.h"

namespace agentvault {

// Keeps the code and the message.
absl::Status WithKind(v1::Fault::Kind kind, absl::Status status);

// Each is DataLoss.
absl::Status FaultIn(const Record& record, v1::Fault::Kind kind,
                     absl::string_view reason);
absl::Status FaultAt(std::optional<uint64_t> position, v1::Fault::Kind kind,
                     absl::string_view reason);

// `otherwise` is the kind of a status that carries none.
v1::Fault FaultOf(const absl::Status& status,
                  v1::Fault::Kind otherwise = v1::Fault::KIND_DAMAGED_STORE);

// Such as "edited at position 7: its signature does not match its bytes".
std::string DescribeFault(const v1::Fault& fault);

}  // namespace agentvault

#endif  // LIB_RECORD_FAULT_H_
