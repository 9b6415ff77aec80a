#include "lib/tlog/witness_request.h"

#include <ranges>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "lib/base/status.h"
#include "lib/crypto/crypto.h"

namespace agentvault {

absl::StatusOr<WitnessRequest> WitnessRequest::Parse(absl::string_view body) {
  constexpr size_t kMaxProofLines = 63;
  const size_t gap = body.find("\n\n");
  if (gap == std::string::npos) {
    return Invalid(
        "expected the old size, a proof, an empty line and a checkpoint");
  }
  const std::vector<absl::string_view> lines =
      absl::StrSplit(body.substr(0, gap), '\n');
  WitnessRequest request;
  if (!absl::SimpleAtoi(absl::StripPrefix(lines[0], "old "),
                        &request.old_size) ||
      lines[0] != absl::StrCat("old ", request.old_size)) {
    return Invalid("the first line must be 'old' followed by a size");
  }
  if (lines.size() - 1 > kMaxProofLines) {
    return Invalid("the proof has more than 63 hashes");
  }
  for (const absl::string_view line : lines | std::views::drop(1)) {
    ASSIGN_OR_RETURN(request.proof.emplace_back(), DecodeBase64(line));
    if (request.proof.back().size() != kHashSize) {
      return Invalid("each hash in the proof must be 32 bytes long");
    }
  }
  ASSIGN_OR_RETURN(request.note, CheckpointNote::Parse(body.substr(gap + 2)));
  return request;
}

std::string WitnessRequest::ToString() const {
  std::string body = absl::StrCat("old ", old_size, "\n");
  for (const std::string& hash : proof) {
    absl::StrAppend(&body, absl::Base64Escape(hash), "\n");
  }
  return absl::StrCat(body, "\n", note.text);
}

std::string WitnessLogId(const std::string& origin) {
  return absl::BytesToHexString(Sha256({origin}));
}

}  // namespace agentvault
