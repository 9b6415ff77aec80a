// A receipt is JSON Lines: a header, all that a verification read, and an
// envelope. docs/ledger-format.md is the specification.

#ifndef LIB_RECEIPT_LINES_H_
#define LIB_RECEIPT_LINES_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "agentvault/v1/ledger.pb.h"

namespace agentvault {

inline constexpr absl::string_view kReceiptHeader =
    R"({"format":"agent-vault-receipt","version":1})";

// The largest blob in base64, with room to spare.
inline constexpr size_t kMaxReceiptLineBytes = size_t{48} << 20;
inline constexpr uint64_t kMaxReceiptBytes = uint64_t{16} << 30;
inline constexpr uint64_t kMaxReceiptLines = 4'000'000;

absl::StatusOr<v1::ReceiptLine> ParseReceiptLine(absl::string_view text);

v1::ReceiptLine::Commit ToLine(const v1::LogEntry& entry);
absl::StatusOr<v1::LogEntry> FromLine(const v1::ReceiptLine::Commit& line);

using Strings = google::protobuf::RepeatedPtrField<std::string>;

Strings ToLine(const v1::Proof& proof);
absl::StatusOr<v1::Proof> FromLine(const Strings& hashes);

}  // namespace agentvault

#endif  // LIB_RECEIPT_LINES_H_
