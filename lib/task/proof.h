#ifndef LIB_TASK_PROOF_H_
#define LIB_TASK_PROOF_H_

#include "agentvault/v1/checks.pb.h"
#include "agentvault/v1/chore.pb.h"

namespace agentvault {

// Whether the checks prove a patch. Its summary names no test, so it holds no
// text that the repository or a model chose, but for the checks' names.
v1::PatchProof ProofOf(const v1::CheckResults& results,
                       const v1::AuditReport& audit);

}  // namespace agentvault

#endif  // LIB_TASK_PROOF_H_
