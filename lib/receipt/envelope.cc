#include "lib/receipt/envelope.h"

#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "lib/base/json.h"
#include "lib/base/status.h"

namespace agentvault {
namespace {

constexpr absl::string_view kPayloadType = "application/vnd.in-toto+json";

// DSSE's pre-authentication encoding.
std::string SignedBytes(const std::string& payload) {
  return absl::StrCat("DSSEv1 ", kPayloadType.size(), " ", kPayloadType, " ",
                      payload.size(), " ", payload);
}

}  // namespace

Envelope Envelope::Sign(std::string statement, const SigningKey& key) {
  std::string signature = key.Sign(SignedBytes(statement));
  return {std::move(statement), key.public_key().ToString(),
          std::move(signature)};
}

absl::StatusOr<Envelope> Envelope::Parse(absl::string_view line) {
  ASSIGN_OR_RETURN(const Json json, ParseJson(line));
  const Json& signatures = Member(json, "signatures");
  if (!signatures.is_array() || signatures.size() != 1) {
    return Invalid("the line is not an envelope with exactly one signature");
  }
  Envelope envelope;
  ASSIGN_OR_RETURN(envelope.statement, DecodeBase64(TextOf(json, "payload")));
  ASSIGN_OR_RETURN(envelope.signature,
                   DecodeBase64(TextOf(signatures[0], "sig")));
  envelope.key = TextOf(signatures[0], "keyid");
  if (envelope.ToLine() != line) {
    return Invalid("the envelope is not in its canonical form");
  }
  return envelope;
}

std::string Envelope::ToLine() const {
  return DumpJson({{"payload", absl::Base64Escape(statement)},
                   {"payloadType", std::string(kPayloadType)},
                   {"signatures",
                    Json::array({{{"keyid", key},
                                  {"sig", absl::Base64Escape(signature)}}})}});
}

bool Envelope::HasValidSignature() const {
  const absl::StatusOr<PublicKey> signer = PublicKey::Parse(key);
  return signer.ok() && signer->Verify(SignedBytes(statement), signature);
}

}  // namespace agentvault
