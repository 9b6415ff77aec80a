// Who may do what. Whatever the table does not list is refused.

#ifndef LIB_ACCESS_ROLES_H_
#define LIB_ACCESS_ROLES_H_

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "agentvault/v1/ledger.pb.h"

namespace agentvault {

// `rpc` is such as "Gateway.Submit". PermissionDenied names the roles that may.
absl::Status Authorize(const v1::Caller& caller, absl::string_view rpc);

// True if the caller may make this call only about the tasks that it submitted:
// that is, if no role of its but `submitter` allows the call.
bool IsHeldToOwnTasks(const v1::Caller& caller, absl::string_view rpc);

// False for a person's token.
bool IsService(const v1::Caller& caller);

// `kind` is such as "step_result".
bool MayWrite(v1::Role role, absl::string_view kind);

}  // namespace agentvault

#endif  // LIB_ACCESS_ROLES_H_
