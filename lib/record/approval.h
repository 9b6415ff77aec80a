#ifndef LIB_RECORD_APPROVAL_H_
#define LIB_RECORD_APPROVAL_H_

#include <string>

#include "agentvault/v1/publish.pb.h"
#include "agentvault/v1/record.pb.h"

namespace agentvault {

// What an approver signs. `head` is the id of the approval's first parent.
std::string ApprovalStatement(const std::string& task_id,
                              const std::string& head,
                              const v1::Change& change);

// True if the key that the approval names signed its statement. Whose key that
// is, is for KeyRing to say.
bool HasApproversSignature(const v1::Commit& approval);

// The message of the Git commit that publishes a patch.
std::string CommitMessage(const v1::Outgoing& outgoing);

inline constexpr const char* kBranchPrefix = "agent-vault/";

}  // namespace agentvault

#endif  // LIB_RECORD_APPROVAL_H_
