#include "lib/record/approval.h"

#include "absl/strings/str_cat.h"
#include "lib/base/proto_json.h"
#include "lib/crypto/crypto.h"

namespace agentvault {

std::string ApprovalStatement(const std::string& task_id,
                              const std::string& head,
                              const v1::Change& change) {
  // Its first line keeps it from being mistaken for a commit, a service token
  // or a checkpoint.
  return absl::StrCat("agent-vault approval v1\n", task_id, "\n", head, "\n",
                      ToStoredJson(change), "\n");
}

bool HasApproversSignature(const v1::Commit& approval) {
  const v1::ApproverSignature& signature = approval.approval().signature();
  const absl::StatusOr<PublicKey> key = PublicKey::Parse(signature.key());
  const absl::StatusOr<std::string> value = DecodeBase64(signature.value());
  return key.ok() && value.ok() && !approval.parents().empty() &&
         key->Verify(ApprovalStatement(approval.task(), approval.parents(0),
                                       approval.approval().change()),
                     *value);
}

std::string CommitMessage(const v1::Outgoing& outgoing) {
  return absl::StrCat(outgoing.title(), "\n\n", outgoing.body(), "\n");
}

}  // namespace agentvault
