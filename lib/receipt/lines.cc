#include "lib/receipt/lines.h"

#include "absl/strings/escaping.h"
#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/crypto/crypto.h"

namespace agentvault {

absl::StatusOr<v1::ReceiptLine> ParseReceiptLine(absl::string_view text) {
  ASSIGN_OR_RETURN(v1::ReceiptLine line, ParseJsonAs<v1::ReceiptLine>(text));
  if (line.line_case() == v1::ReceiptLine::LINE_NOT_SET) {
    return Invalid("the line is empty");
  }
  return line;
}

v1::ReceiptLine::Commit ToLine(const v1::LogEntry& entry) {
  v1::ReceiptLine::Commit line;
  line.set_position(entry.position());
  line.set_data(entry.commit().data());
  line.set_signature(absl::Base64Escape(entry.commit().signature()));
  return line;
}

absl::StatusOr<v1::LogEntry> FromLine(const v1::ReceiptLine::Commit& line) {
  v1::LogEntry entry;
  entry.set_position(line.position());
  entry.mutable_commit()->set_data(line.data());
  ASSIGN_OR_RETURN(*entry.mutable_commit()->mutable_signature(),
                   DecodeBase64(line.signature()));
  return entry;
}

Strings ToLine(const v1::Proof& proof) {
  Strings hashes;
  for (const std::string& hash : proof.hashes()) {
    hashes.Add(absl::Base64Escape(hash));
  }
  return hashes;
}

absl::StatusOr<v1::Proof> FromLine(const Strings& hashes) {
  v1::Proof proof;
  for (const std::string& hash : hashes) {
    ASSIGN_OR_RETURN(*proof.add_hashes(), DecodeBase64(hash));
  }
  return proof;
}

}  // namespace agentvault
