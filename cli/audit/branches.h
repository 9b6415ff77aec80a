#ifndef CLI_AUDIT_BRANCHES_H_
#define CLI_AUDIT_BRANCHES_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "lib/audit/verifier.h"

namespace agentvault::cli {

struct BranchVerdict {
  std::string branch;
  bool ok = false;
  // Who approved it, or what is wrong.
  std::string reason;
};

// Matches each `agent-vault/*` branch of a repository, and each that a clone
// tracks, to the approval in its task's verified record. `trust` gives the keys
// and checkpoints to verify with.
absl::StatusOr<std::vector<BranchVerdict>> CheckBranches(
    LogReader& log, const VerifyOptions& trust, const std::string& repo);

}  // namespace agentvault::cli

#endif  // CLI_AUDIT_BRANCHES_H_
