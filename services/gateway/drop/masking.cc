#include "services/gateway/drop/masking.h"

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/config/credentials.h"
#include "lib/crypto/crypto.h"
#include "lib/receipt/lines.h"

namespace agentvault::gateway {
namespace {

constexpr size_t kMaxSummaryBytes = 60'000;

// JSON's escapes can hide a shape, so its strings are read one by one too.
std::string FirstCredential(const std::string& text) {
  if (const auto found = FindCredentials(text); !found.empty())
    return found.front().name;
  const Json json = ParseJson(text).value_or(nullptr);
  Json masked = json;
  MaskCredentialsIn(masked);
  return masked == json ? "" : "password or key";
}

}  // namespace

absl::StatusOr<std::string> CredentialIn(const v1::ResultNote& result) {
  for (const absl::string_view text : absl::StrSplit(result.receipt(), '\n')) {
    if (!absl::StartsWith(text, R"({"blob")")) continue;
    ASSIGN_OR_RETURN(const v1::ReceiptLine line, ParseReceiptLine(text));
    ASSIGN_OR_RETURN(const std::string content,
                     DecodeBase64(line.blob().content()));
    if (std::string name = FirstCredential(content); !name.empty()) return name;
  }
  return FirstCredential(ToStoredJson(result.preview().outgoing()));
}

std::string MaskedSummaryOf(const v1::Proposal& proposal,
                            const std::string& credential) {
  std::string text = absl::StrCat(
      "The proposal was not sent from the gateway, because it holds a "
      "credential (",
      credential,
      "). Read it at the gateway, and approve or reject it there.\n");
  for (const v1::Gap& gap : proposal.incomplete())
    absl::StrAppend(&text, "\nIncomplete: ", gap.detail());
  for (const v1::Finding& finding : proposal.findings()) {
    absl::StrAppend(&text, "\n", NameOf(finding.severity()), " at ",
                    finding.path(), ":", finding.line(), ": ",
                    finding.message());
  }
  absl::StrAppend(&text, "\n\n", proposal.summary());
  return ToUtf8(Abridge(MaskCredentials(text), kMaxSummaryBytes));
}

}  // namespace agentvault::gateway
