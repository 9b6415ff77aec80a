#ifndef LIB_TLOG_WITNESS_REQUEST_H_
#define LIB_TLOG_WITNESS_REQUEST_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "lib/tlog/merkle.h"
#include "lib/tlog/signed_note.h"

namespace agentvault {

// The body of `POST /add-checkpoint` in the C2SP tlog-witness protocol.
struct WitnessRequest {
  static absl::StatusOr<WitnessRequest> Parse(absl::string_view body);
  std::string ToString() const;

  // What the sender believes that the witness cosigned last.
  uint64_t old_size = 0;
  merkle::Hashes proof;
  CheckpointNote note;
};

// The type of a 409 whose body is the size that the witness cosigned last.
inline constexpr const char* kWitnessSizeType = "text/x.tlog.size";

// How a log is named in a witness's `GET /ID/checkpoint`.
std::string WitnessLogId(const std::string& origin);

}  // namespace agentvault

#endif  // LIB_TLOG_WITNESS_REQUEST_H_
