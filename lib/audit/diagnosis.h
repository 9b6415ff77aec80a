// Names what went wrong, once the commits are known not to be the signed ones.
// The tree hashes that a ledger stores are hints here, and never proof.

#ifndef LIB_AUDIT_DIAGNOSIS_H_
#define LIB_AUDIT_DIAGNOSIS_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "lib/audit/anchor.h"
#include "lib/record/ledger_api.h"
#include "lib/tlog/merkle.h"

namespace agentvault {

// The log has nothing at `position`, which its checkpoint covers.
absl::Status ExplainGap(LogReader& log, const Anchor& anchor,
                        uint64_t position);

// Compares the hashes that an entry came with to those computed from it. OK if
// they agree, or if it came with none.
absl::Status CheckStoredHashes(LogReader& log, Anchor& anchor,
                               const v1::LogEntry& entry,
                               const merkle::Hashes& computed);

}  // namespace agentvault

#endif  // LIB_AUDIT_DIAGNOSIS_H_
