// What a task's checks show, on the executor's word alone.

#ifndef LIB_AUDIT_SIGNED_CHECKS_H_
#define LIB_AUDIT_SIGNED_CHECKS_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "agentvault/v1/checks.pb.h"
#include "lib/record/ledger_api.h"
#include "lib/task/trail.h"

namespace agentvault {

struct SignedChecks {
  // `trail` must be verified. Blobs are read from `log`, and checked against
  // their hashes. A fault (fault.h) if the gateway's copy of the results, where
  // `log` has it, contradicts what the executor signed.
  static absl::StatusOr<SignedChecks> Read(const Trail& trail, LogReader& log);

  std::string task_id;
  v1::CheckResults results;
  // The plan and every test report were there, so the tests have their names.
  bool has_content = false;
  // Needs a proposed patch, `has_content` and the audit's report.
  std::optional<v1::PatchProof> proof;
  // The checked tree is that of the proposal, and that of its approval.
  bool is_proposed = false;
  bool is_approved = false;
  // The gateway's copy contradicts no signed result, but is not what this
  // release makes of them.
  bool copy_differs = false;
};

// FailedPrecondition, with the reason, if `checks` misstate the runs that they
// cite. Releases may judge runs differently, so this compares only what none
// may change: the checks' names, the counts, the tree, and that a pass was
// signed.
absl::Status CheckAgainstRuns(
    const google::protobuf::RepeatedPtrField<v1::Check>& checks,
    const Trail& trail);

}  // namespace agentvault

#endif  // LIB_AUDIT_SIGNED_CHECKS_H_
